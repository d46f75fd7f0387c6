#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/store_path.h"
#include "domain/message.h"

// Of protection, parity, repairs in place and manifests that come back.
namespace blobcheck::about_healing {

enum class Plain : std::uint8_t {
  parity_gave_wrong_bytes,
  too_scattered_to_patch,
  undo_needs_digest,
  changed_since_patch,
  taken_out_by_restore,
  made_from_damaged_blob,
  left_unnamed,
  needed_by_no_answer,
  was_restored,
  nothing_was_dropped,
  nothing_to_protect,
  empty_store_drops_nothing,
  wrong_though_unchanged,
  // Advice.
  repair_when_repaired,
  repair_again,
  restore_to_patch,
  move_aside_to_rescue,
};

struct Rebuilt {
  bool is_planned;
  std::uint64_t from_parity;
  std::uint64_t from_copies;
  std::uint64_t from_origin;
  bool operator==(const Rebuilt&) const = default;
};

struct BeyondParity {
  std::uint64_t wrong_bytes;
  std::uint64_t longest_hole;
  Message other_sources;
  bool operator==(const BeyondParity&) const = default;
};

struct InPlace {
  Message how;
  bool operator==(const InPlace&) const = default;
};

struct NoRoomForPatch {
  Message cause;
  Path file;
  Path store;
  bool is_missed_if_absent;
  bool operator==(const NoRoomForPatch&) const = default;
};

struct HalfPatched {
  Message cause;
  bool operator==(const HalfPatched&) const = default;
};

struct ManifestBack {
  bool is_planned;
  Path from;  // Empty if its place tells what it must hold.
  bool operator==(const ManifestBack&) const = default;
};

struct CopyDoesNotFit {
  Path copy;
  std::string faulty;  // The path of what is not intact with it.
  Message cause;
  bool operator==(const CopyDoesNotFit&) const = default;
};

struct KeptFromSweep {
  bool is_planned;
  std::uint64_t count;
  StorePath first;
  bool operator==(const KeptFromSweep&) const = default;
};

struct NotKeptFromSweep {
  std::string path;
  Message cause;
  bool operator==(const NotKeptFromSweep&) const = default;
};

struct DamageRecurs {
  std::string path;
  std::uint64_t times;
  bool operator==(const DamageRecurs&) const = default;
};

struct Protected {
  Path place;
  std::uint64_t copies = 0;
  std::uint64_t blobs_with_parity = 0;
  std::uint64_t bytes_kept = 0;
  std::uint64_t bytes_covered = 0;
  std::uint64_t files_written = 0;
  std::uint64_t files_dropped = 0;
  std::uint64_t largest_blob = 0;
  std::uint64_t longest_hole = 0;  // In the largest blob.
  std::uint64_t left_out = 0;      // Those that are not intact.
  bool is_elsewhere = false;
  bool operator==(const Protected&) const = default;
};

struct NotProtected {
  Path what;
  Message cause;
  std::uint64_t more = 0;
  bool operator==(const NotProtected&) const = default;
};

struct ProtectionInStore {
  Path directory;
  bool operator==(const ProtectionInStore&) const = default;
};

struct NoRoomForProtection {
  Message cause;
  bool operator==(const NoRoomForProtection&) const = default;
};

using Topic =
    std::variant<Plain, Rebuilt, BeyondParity, InPlace, NoRoomForPatch, HalfPatched, ManifestBack,
                 CopyDoesNotFit, KeptFromSweep, NotKeptFromSweep, DamageRecurs, Protected,
                 NotProtected, ProtectionInStore, NoRoomForProtection>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_healing
