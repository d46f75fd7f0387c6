#pragma once

#include <cstdint>
#include <mutex>

#include "base/stop_condition.h"

namespace blobcheck {

// How fast a call may read and fetch. Safe to share between threads.
class RateLimiter {
 public:
  // 0 is no limit.
  explicit RateLimiter(std::uint64_t bytes_per_second = 0) : rate_(bytes_per_second) {}

  [[nodiscard]] std::uint64_t rate() const { return rate_; }

  // Waits until this many bytes may be read. False if the call must stop first.
  bool admit(std::uint64_t bytes, const StopCondition& stop);

 private:
  using Clock = StopCondition::Clock;

  std::uint64_t rate_;
  std::mutex mutex_;
  Clock::time_point paid_until_ = Clock::now();
};

}  // namespace blobcheck
