#pragma once

#include <cstdint>
#include <vector>

#include "engine/chunk_reader.h"
#include "engine/job.h"

namespace blobcheck::engine {

struct Confirmation {
  enum class Result : std::uint8_t { agreed, disagreed, cut_short };
  Result result = Result::cut_short;
  // If the two reads agreed: the file's digest, or nothing if it is only known to be a wrong one.
  std::optional<Digest> actual;
  // An intact file's true checkpoints, unless an earlier run began this read.
  std::vector<ChainValue> checkpoints;
};

// Reads the job's file again, in order, with libcrypto and past the page cache, and compares every
// segment with the first read. With checkpoints, that begins at the first link that broke, and may
// end after the last. Goes on from, and updates, `job.second`.
// Throws platform::Error or FileChanged.
Confirmation confirm(Job& job, ReadPass& pass);

}  // namespace blobcheck::engine
