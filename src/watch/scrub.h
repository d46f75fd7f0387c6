#pragma once

// Reading intact blobs from the disk again, to find decay, without slowing anything else.

#include <cstdint>
#include <vector>

#include "watch/hashing.h"
#include "watch/live_inventory.h"
#include "watch/tasks.h"

namespace blobcheck::watch {

// One large blob, or many small ones.
struct ScrubBatch {
  std::vector<HashRequest> requests;
  bool is_small = false;
  std::int64_t due_ns = 0;  // Of the first.
};

// Begins with the blob that has been due for longest. It has no requests if none is due.
ScrubBatch next_scrub_batch(const LiveInventory& live, const Options& options, std::int64_t now_ns);

struct ScrubResult {
  HashResponses responses;  // None if nothing was read.
  bool is_on_battery = false;
};

// A stop or the battery cuts it short. A large blob's stamp then says where to go on.
ScrubResult scrub(Resources& resources, const Path& root, const ScrubBatch& batch);

}  // namespace blobcheck::watch
