#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>

namespace blobcheck {

// When a call must end: at its deadline, or when its caller asks. Copies agree, on any thread.
//
// A call ends in three steps. Once the condition is met, no more blobs are read or fetched. Once it
// is overdue, no more directories are listed; the time between lets a report give what is known.
// Once it is given up, the caller has stopped waiting, so what returns from a hang must change
// nothing.
class StopCondition {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds kUntilOverdue{500};
  static constexpr std::chrono::seconds kUntilGivenUp{3};

  StopCondition() : StopCondition({}, std::nullopt) {}  // It is never met.
  StopCondition(std::stop_token token, std::optional<std::chrono::nanoseconds> time_allowed);

  [[nodiscard]] bool is_met() const { return time_since_met().has_value(); }
  [[nodiscard]] bool is_overdue() const { return time_since_met() > kUntilOverdue; }
  [[nodiscard]] bool is_given_up() const { return time_since_met() > kUntilGivenUp; }
  [[nodiscard]] const std::optional<Clock::time_point>& deadline() const { return deadline_; }

  // False if the condition is met first.
  [[nodiscard]] bool sleep_until(Clock::time_point moment) const;

 private:
  [[nodiscard]] std::optional<Clock::duration> time_since_met() const;

  std::stop_token token_;
  std::optional<Clock::time_point> deadline_;
  // The token is polled and has no callback, so that a signal handler may request the stop.
  std::shared_ptr<std::atomic<Clock::time_point>> request_seen_;
};

}  // namespace blobcheck
