#include "base/rate_limiter.h"

#include <algorithm>
#include <thread>

namespace blobcheck::verify {

using namespace std::chrono_literals;

Pace::Pace(std::optional<std::chrono::nanoseconds> allowed, std::uint64_t bytes_per_second,
           const std::atomic<bool>* interrupted)
    : rate_(bytes_per_second), interrupted_(interrupted) {
  if (allowed) {
    deadline_ = Clock::now() + *allowed;
  }
}

bool Pace::is_over() const {
  return was_interrupted() || (deadline_ && Clock::now() >= *deadline_);
}

bool Pace::admit(std::uint64_t bytes) {
  if (rate_ == 0) {
    return !is_over();
  }
  const std::chrono::duration<double> cost(static_cast<double>(bytes) / static_cast<double>(rate_));
  std::unique_lock lock(mutex_);
  // Time spent reading and hashing counts toward the wait, but idle time buys no burst.
  paid_until_ = std::max(paid_until_, Clock::now() - 50ms) +
                std::chrono::duration_cast<Clock::duration>(cost);
  const Clock::time_point turn = paid_until_;
  lock.unlock();
  return sleep_until(turn);
}

bool Pace::sleep_until(Clock::time_point moment) const {
  while (!is_over()) {
    const Clock::time_point now = Clock::now();
    if (now >= moment) {
      return true;
    }
    std::this_thread::sleep_until(std::min(moment, now + 20ms));
  }
  return false;
}

}  // namespace blobcheck::verify
