#pragma once

#include <cstdint>
#include <vector>

#include "verify/feed.h"
#include "verify/job.h"

namespace blobcheck::verify {

struct Confirmation {
  enum class Result : std::uint8_t { agreed, disagreed, cut_short };
  Result result = Result::cut_short;
  Digest actual;  // If the two reads agreed.
  // The file's true checkpoints, if this run read it from the start.
  std::vector<ChainValue> checkpoints;
};

// Reads the job's file again, in order, with libcrypto and past the page cache, and holds every
// segment against the first read. Goes on from, and updates, `job.second`.
// Throws io::Error or FileChanged.
Confirmation confirm(Job& job, Supply& supply);

}  // namespace blobcheck::verify
