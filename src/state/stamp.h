#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "domain/reading.h"

namespace blobcheck::state {

enum class Trouble : std::uint8_t { none, suspected, unstable, unreadable, damaged };

// A check that a deadline or a signal cut short.
struct Unfinished {
  std::int64_t began_ns = 0;
  bool from_disk = false;
  std::uint64_t stride = 0;
  FirstRead first;
  SecondRead second;
};

// What earlier runs learned of one file. Times are nanoseconds since 1970, and 0 for never.
// All but `tried_ns` and `trouble` hold only while the file keeps this identity.
struct Stamp {
  Digest digest;
  FileIdentity identity;
  std::int64_t tried_ns = 0;
  Trouble trouble = Trouble::none;
  std::int64_t verified_ns = 0;
  std::int64_t verified_from_disk_ns = 0;
  std::int64_t damaged_ns = 0;
  std::optional<Evidence> damage;
  std::optional<Unfinished> unfinished;
};

std::string encode(const Stamp& stamp);
Stamp decode_stamp(std::string_view file);

// Where bounded runs stand among a store's small blobs, which are too many to stamp, or among
// several stores. Its files call it a turn.
struct ResumeCursor {
  std::string resume_at;  // The path of a blob within the store, or of a store.
  bool large_blobs_first = false;

  bool operator==(const ResumeCursor&) const = default;
};

std::string encode(const ResumeCursor& cursor);
ResumeCursor decode_cursor(std::string_view file);

}  // namespace blobcheck::state
