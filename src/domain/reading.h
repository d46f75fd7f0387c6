#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/ranges.h"
#include "domain/digest.h"

// What reading a blob has shown so far. It is plain data, so that a later run can go on from it.
namespace blobcheck {

// Changes whenever a file is written through the file system.
struct FileIdentity {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t mtime_ns = 0;
  std::int64_t ctime_ns = 0;

  bool operator==(const FileIdentity&) const = default;
};

// Hashing one segment, starting at `from`, gave `to`.
struct SegmentHash {
  ChainValue from{};
  ChainValue to{};
};

// The runs of zeros among the bytes seen.
struct ZeroMap {
  Ranges runs;
  std::uint64_t runs_omitted = 0;
  std::uint64_t last_run_end = 0;
  bool all_zero = true;
};

// The first read of a SHA-256 blob, up to `offset`. The last link ends there.
struct FirstRead {
  std::vector<SegmentHash> links;
  std::uint64_t offset = 0;
};

// The read that confirms damage, up to `offset`.
struct SecondRead {
  std::uint64_t offset = 0;
  ChainValue chain{};   // Of the whole file, from SHA-256's initial value.
  ChainValue replay{};  // Of the current segment, from where the first read started it.
  ZeroMap zeros;
};

// What two agreeing reads found in a blob with the wrong digest.
struct Evidence {
  std::optional<Digest> actual;  // Nothing if checkpoints located the damage, and nobody asked.
  ZeroMap zeros;
  Ranges bad_segments;  // Empty without checkpoints.
  // Of each segment, if the file cannot change unseen. These hold only while it has not changed,
  // and are never stored.
  std::vector<SegmentHash> links;
  std::uint64_t stride = 0;
};

}  // namespace blobcheck
