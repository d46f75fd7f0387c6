#include "engine/read_plan.h"

#include <algorithm>
#include <bit>

#include "base/system.h"

namespace blobcheck::engine {
namespace {

// No disk or memory bus keeps more threads busy than these.
constexpr std::size_t kMostWorkers = 64;
constexpr std::size_t kMostWorkersFromDisk = 16;
constexpr std::size_t kReservedDescriptors = 24;
// One lane keeps up with this, and then a deadline leaves no gaps in what was read.
constexpr std::uint64_t kSingleLaneRate = 128 * kMiB;
// With less, the calls into the system cost more than another thread gains.
constexpr std::size_t kLeastBytesPerStream = 128 * kKiB;
// What one worker reads in one round should stay in its core's cache. Windows reads all that
// Linux would map, and there fewer calls gain more.
constexpr std::size_t kBytesPerRound = kIsWindows ? kMiB : 256 * kKiB;

// A wide lane copies its bytes, since the page tables of so many small mappings would cost more.
// With less than the least, the calls into the system cost what the wide kernel gains.
constexpr std::size_t kWideChunk = 128 * kKiB;
constexpr std::size_t kLeastWideChunk = 64 * kKiB;

bool could_fill_wide_lanes(const Settings& settings, const Demands& demands, std::size_t workers) {
  const std::size_t streams = workers * hash::kMaxLanes;
  return !settings.from_disk && !demands.rotates && demands.rate_limit == 0 &&
         streams * kLeastWideChunk <= kBufferBudget &&
         streams + kReservedDescriptors <= demands.open_file_limit &&
         streams * settings.stride <= demands.mappable_bytes;
}

}  // namespace

ReadPlan plan_reads(const Settings& settings, const Demands& demands) {
  const bool is_limited = demands.rate_limit != 0;
  ReadPlan plan{
      .sequential = demands.rotates || (is_limited && demands.rate_limit <= kSingleLaneRate),
      .reads_ahead = is_limited ? 0U : 4U,
      .reads_in_order = demands.rotates};
  if (!plan.sequential) {
    const std::size_t files =
        std::max(demands.open_file_limit, kReservedDescriptors + 1) - kReservedDescriptors;
    plan.workers =
        std::min({settings.jobs, settings.from_disk ? kMostWorkersFromDisk : kMostWorkers, files,
                  kBufferBudget / kLeastBytesPerStream / (settings.kernel->lanes + 1)});
    plan.lanes = std::min(settings.kernel->lanes, files / plan.workers);
  }

  // Each worker may also hold the buffers of a confirmation.
  const std::size_t per_stream = kBufferBudget / (plan.workers * (plan.lanes + 1));
  const auto fitted = [&](std::uint64_t bytes) {
    const std::uint64_t per_tick = is_limited ? demands.rate_limit / 16 : bytes;
    return std::bit_floor(std::max<std::uint64_t>(std::min({bytes, per_tick, settings.stride}),
                                                  platform::kPageBytes));
  };
  plan.chunk_bytes = fitted(std::min(per_stream / 2, kBytesPerRound / plan.lanes));
  plan.ahead_chunk_bytes = fitted(std::min<std::size_t>(per_stream / 8, kMiB));
  // A stream that maps needs no buffer, a confirmation maps nothing, and each unmapping interrupts
  // every other worker.
  plan.mapped_chunk_bytes = fitted(kBufferBudget / (plan.workers * plan.lanes));
  if (settings.wide_kernel != nullptr && could_fill_wide_lanes(settings, demands, plan.workers)) {
    plan.wide = settings.wide_kernel();
    plan.wide_chunk_bytes =
        fitted(std::min(kWideChunk, kBufferBudget / (plan.workers * hash::kMaxLanes)));
  }
  return plan;
}

}  // namespace blobcheck::engine
