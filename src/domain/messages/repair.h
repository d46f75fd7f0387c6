#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/store_path.h"
#include "domain/message.h"
#include "domain/system_error.h"

// What a repair or a quarantine did, why it did not, and what to do next.
namespace blobcheck::about_repair {

enum class Plain : std::uint8_t {
  // Where the right bytes come from.
  would_write_empty_file,
  wrote_empty_file,
  would_cut_back,
  cut_back,
  // Why a file was left as it is.
  stopped,
  repair_was_stopped,
  fetched_bytes_are_wrong,
  copy_reads_back_wrong,
  read_errors_come_and_go,
  file_appeared,
  changed_after_check,
  replaced_while_moved,
  is_manifest,
  // Of the quarantine.
  no_record,
  damaged_record,
  newer_record,
  record_leads_outside,
  left_quarantine,
  quarantine_hangs,
  // Notes.
  was_dry_run,
  other_sources_will_do,
  // Advice.
  move_damage_aside,
  check_as_reader,
  check_when_idle,
};

struct WouldCopy {
  Path from;
  bool operator==(const WouldCopy&) const = default;
};

struct Copied {
  Path from;
  bool operator==(const Copied&) const = default;
};

struct WouldFetch {
  std::optional<std::uint64_t> part;  // Nothing for all of it.
  std::optional<std::uint64_t> size;  // Nothing if only the source knows.
  std::string from;
  bool operator==(const WouldFetch&) const = default;
};

struct Fetched {
  std::uint64_t bytes;
  std::uint64_t size;
  std::string from;
  bool operator==(const Fetched&) const = default;
};

struct PowerCutMayUndo {
  Message cause;
  bool operator==(const PowerCutMayUndo&) const = default;
};

struct NoSource {
  bool searched_other_places;
  std::optional<std::string> origin_ruled_out;  // By --offline.
  bool operator==(const NoSource&) const = default;
};

struct OriginsFailed {
  struct Attempt {
    std::string origin;
    Message cause;
    bool operator==(const Attempt&) const = default;
  };
  std::vector<Attempt> attempts;
  bool operator==(const OriginsFailed&) const = default;
};

struct OfferedManifestTooLarge {
  std::uint64_t size;
  bool operator==(const OfferedManifestTooLarge&) const = default;
};

// A file that did not hold still while blobcheck worked with it.
struct Unsteady {
  enum class While : std::uint8_t { opened, written, read_back };
  Path path;
  While when;
  bool operator==(const Unsteady&) const = default;
};

struct NotOurWorkFile {
  Path path;
  FileType type;
  bool operator==(const NotOurWorkFile&) const = default;
};

struct NotEnoughSpace {
  Path directory;
  std::uint64_t needed;
  std::uint64_t free;
  bool operator==(const NotEnoughSpace&) const = default;
};

struct LeadsOutOfStore {
  Path directory;
  Path destination;
  bool operator==(const LeadsOutOfStore&) const = default;
};

struct AnotherUsersDirectory {
  Path directory;
  bool operator==(const AnotherUsersDirectory&) const = default;
};

struct StoreIsLocked {
  Path store;
  bool operator==(const StoreIsLocked&) const = default;
};

struct FailedAfterMove {
  StorePath new_path;
  Message cause;
  bool operator==(const FailedAfterMove&) const = default;
};

struct CopyInQuarantine {
  Message absence;
  std::int64_t moved_at;  // Seconds since 1970.
  bool operator==(const CopyInQuarantine&) const = default;
};

struct PlaceUnknown {
  Message record_problem;
  bool operator==(const PlaceUnknown&) const = default;
};

struct PlaceTaken {
  StorePath path;
  bool operator==(const PlaceTaken&) const = default;
};

struct SeveralQuarantines {
  Path first;
  Path second;
  bool operator==(const SeveralQuarantines&) const = default;
};

struct DigestNamesNoOneBlob {
  std::string typed;
  bool is_ambiguous;
  bool operator==(const DigestNamesNoOneBlob&) const = default;
};

// Of a record whose file never came, and which is therefore no entry of a listing.
struct RecordNotPurged {
  StorePath file;
  Message cause;
  bool operator==(const RecordNotPurged&) const = default;
};

struct NeedsStoreOwner {
  Message denial;
  bool operator==(const NeedsStoreOwner&) const = default;
};

struct SourcesRefused {
  std::uint64_t count;
  Message first;
  bool operator==(const SourcesRefused&) const = default;
};

struct SearchIncomplete {
  Message first_problem;
  bool operator==(const SearchIncomplete&) const = default;
};

struct StoreIsFrozen {
  Message cause;
  bool operator==(const StoreIsFrozen&) const = default;
};

struct RunRepair {
  bool has_run_before;
  bool is_in_place;
  Message afterwards;  // May be empty.
  bool operator==(const RunRepair&) const = default;
};

using Topic =
    std::variant<Plain, WouldCopy, Copied, WouldFetch, Fetched, PowerCutMayUndo, NoSource,
                 OriginsFailed, OfferedManifestTooLarge, Unsteady, NotOurWorkFile, NotEnoughSpace,
                 LeadsOutOfStore, AnotherUsersDirectory, StoreIsLocked, FailedAfterMove,
                 CopyInQuarantine, PlaceUnknown, PlaceTaken, SeveralQuarantines,
                 DigestNamesNoOneBlob, RecordNotPurged, NeedsStoreOwner, SourcesRefused,
                 SearchIncomplete, StoreIsFrozen, RunRepair>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_repair
