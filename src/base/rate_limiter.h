#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>

namespace blobcheck::verify {

// How fast a run may read, and when it must stop. Safe to share between threads.
class Pace {
 public:
  using Clock = std::chrono::steady_clock;

  Pace() = default;
  // A rate of 0 is no limit.
  Pace(std::optional<std::chrono::nanoseconds> allowed, std::uint64_t bytes_per_second,
       const std::atomic<bool>* interrupted);

  [[nodiscard]] bool is_over() const;
  [[nodiscard]] bool was_interrupted() const { return interrupted_ != nullptr && *interrupted_; }
  [[nodiscard]] bool has_deadline() const { return deadline_.has_value(); }
  [[nodiscard]] std::uint64_t rate() const { return rate_; }

  // Waits until this many bytes may be read. False if the run is over first.
  bool admit(std::uint64_t bytes);
  // False if the run is over first.
  [[nodiscard]] bool sleep_until(Clock::time_point moment) const;

 private:
  std::optional<Clock::time_point> deadline_;
  std::uint64_t rate_ = 0;
  const std::atomic<bool>* interrupted_ = nullptr;
  std::mutex mutex_;
  Clock::time_point paid_until_ = Clock::now();
};

}  // namespace blobcheck::verify
