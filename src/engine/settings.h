#pragma once

#include <chrono>
#include <cstdint>

#include "base/meter.h"
#include "base/rate_limiter.h"
#include "base/thread_pool.h"
#include "base/units.h"
#include "hash/choice.h"
#include "platform/disk.h"
#include "state/store_state.h"

namespace blobcheck::engine {

// From this size on, a repair patches a blob in place unless it is told otherwise.
constexpr std::uint64_t kSmallestPatchedBlob = 256 * kMiB;

struct Settings {
  const hash::Kernel* kernel = &hash::preferred_kernel();
  // Null if `kernel` is to do all the work. It may run a race, so it is called only for much work.
  std::optional<hash::WideKernel> (*wide_kernel)() = nullptr;
  std::size_t jobs = 1;
  bool quick = false;
  bool from_disk = false;
  // Of a damaged blob. It costs a serial read from the first damage on. A probe always gives it.
  bool needs_actual_digest = true;
  // A patch may follow, so large blobs are read past the page cache, and then need no second read.
  bool prepares_patches = false;
  std::chrono::nanoseconds max_age = std::chrono::days(30);
  bool syncs_all = false;  // No blob is intact unless it is on the disk.
  // A file that changed less long ago gets no stamp.
  std::chrono::nanoseconds settling_time = std::chrono::seconds(2);

  // Only tests change these.
  std::uint64_t stride = 4 * kMiB;  // A power of two, and at least a page.
  std::uint64_t largest_small_blob = kMiB;
  std::size_t fewest_batched_files = 256;
  std::uint64_t smallest_mapped_blob = 50 * kMiB;  // Below it, mapping saves a few milliseconds.
};

// All that a check uses of the world outside it.
struct Context {
  Settings settings;
  StopCondition stop;
  ThreadPool& pool;
  platform::Disk& disk;
  RateLimiter& rate;
  Meter& meter;
  state::StoreState* state = nullptr;

  [[nodiscard]] Threads threads() const { return {&pool, settings.jobs}; }
};

}  // namespace blobcheck::engine
