#pragma once

#include <cstdint>
#include <vector>

#include "engine/chunk_reader.h"
#include "engine/job.h"

namespace blobcheck::engine {

struct Confirmation {
  enum class Result : std::uint8_t { agreed, disagreed, cut_short };
  Result result = Result::cut_short;
  Digest actual;  // If the two reads agreed.
  // The file's true checkpoints, if this run read it from the start.
  std::vector<ChainValue> checkpoints;
};

// Reads the job's file again, in order, with libcrypto and past the page cache, and compares every
// segment with the first read. Goes on from, and updates, `job.second`.
// Throws platform::Error or FileChanged.
Confirmation confirm(Job& job, ReadPass& pass);

}  // namespace blobcheck::engine
