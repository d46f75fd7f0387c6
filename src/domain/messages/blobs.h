#pragma once

#include <cstdint>
#include <variant>

#include "base/store_path.h"
#include "domain/message.h"
#include "domain/system_error.h"

// What a check finds in a blob.
namespace blobcheck::about_blobs {

enum class Plain : std::uint8_t {
  absent,
  all_zero,
  empty,
  orphan,
  name_need_not_be_digest,
  no_name_matches,
  changed_while_read,
  reads_disagree,
  manifest_reads_disagree,
  store_kept_changing,
  no_time_for_second_look,
  model_was_removed,
  unconfirmed_mismatch,
};

struct DanglingLink {
  Path target;
  bool operator==(const DanglingLink&) const = default;
};

struct FoundElsewhere {
  Message absence;
  StorePath found_at;
  Message warning;
  bool operator==(const FoundElsewhere&) const = default;
};

struct NotAFile {
  FileType type;
  bool operator==(const NotAFile&) const = default;
};

struct WrongLength {
  std::uint64_t size;
  std::uint64_t declared;
  bool operator==(const WrongLength&) const = default;
};

// A summary of damaged ranges.
struct Spread {
  std::uint64_t first_offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t places = 0;
  std::uint64_t places_omitted = 0;  // Beyond `places`, and not counted in `bytes`.
  bool operator==(const Spread&) const = default;
};

struct ZeroRuns {
  Spread zeros;
  std::optional<Spread> damage_elsewhere;  // Where checkpoints show that the zeros are its own.
  bool operator==(const ZeroRuns&) const = default;
};

struct Mismatch {
  std::optional<Spread> damage;
  bool operator==(const Mismatch&) const = default;
};

struct FoundEarlier {
  Message damage;
  std::int64_t at;  // Seconds since 1970.
  bool operator==(const FoundEarlier&) const = default;
};

struct DamagedWhenLastRead {
  std::int64_t at;
  bool operator==(const DamagedWhenLastRead&) const = default;
};

struct NotReached {
  Message known;  // May be empty.
  bool operator==(const NotReached&) const = default;
};

struct Unreadable {
  SystemError error;
  bool operator==(const Unreadable&) const = default;
};

struct RecordIsClosed {
  StorePath blob;
  bool operator==(const RecordIsClosed&) const = default;
};

struct WrongDeclaredSize {
  StorePath blob;
  std::int64_t declared;
  std::uint64_t size;
  bool operator==(const WrongDeclaredSize&) const = default;
};

using Topic = std::variant<Plain, DanglingLink, FoundElsewhere, NotAFile, WrongLength, ZeroRuns,
                           Mismatch, FoundEarlier, DamagedWhenLastRead, NotReached, Unreadable,
                           RecordIsClosed, WrongDeclaredSize>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_blobs
