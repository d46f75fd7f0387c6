#include "base/rate_limiter.h"

#include <algorithm>

namespace blobcheck {

bool RateLimiter::admit(std::uint64_t bytes, const StopCondition& stop) {
  using namespace std::chrono_literals;
  if (rate_ == 0) {
    return !stop.is_met();
  }
  const std::chrono::duration<double> cost(static_cast<double>(bytes) / static_cast<double>(rate_));
  std::unique_lock lock(mutex_);
  // Time spent reading and hashing counts toward the wait, but idle time buys no burst.
  paid_until_ = std::max(paid_until_, Clock::now() - 50ms) +
                std::chrono::duration_cast<Clock::duration>(cost);
  const Clock::time_point turn = paid_until_;
  lock.unlock();
  return stop.sleep_until(turn);
}

}  // namespace blobcheck
