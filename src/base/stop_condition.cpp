#include "base/stop_condition.h"

#include <algorithm>
#include <thread>

namespace blobcheck {
namespace {

constexpr auto kNever = StopCondition::Clock::time_point::max();

}  // namespace

StopCondition::StopCondition(std::stop_token token,
                             std::optional<std::chrono::nanoseconds> time_allowed)
    : token_(std::move(token)),
      request_seen_(std::make_shared<std::atomic<Clock::time_point>>(kNever)) {
  if (time_allowed) {
    deadline_ = Clock::now() + *time_allowed;
  }
}

std::optional<StopCondition::Clock::duration> StopCondition::time_since_met() const {
  Clock::time_point met = deadline_.value_or(kNever);
  if (token_.stop_requested()) {
    Clock::time_point unset = kNever;
    request_seen_->compare_exchange_strong(unset, Clock::now());
    met = std::min(met, request_seen_->load());
  }
  if (met == kNever) {
    return std::nullopt;
  }
  const Clock::time_point now = Clock::now();
  return now >= met ? std::optional(now - met) : std::nullopt;
}

bool StopCondition::sleep_until(Clock::time_point moment) const {
  using namespace std::chrono_literals;
  while (!is_met()) {
    const Clock::time_point now = Clock::now();
    if (now >= moment) {
      return true;
    }
    std::this_thread::sleep_until(std::min(moment, now + 20ms));
  }
  return false;
}

}  // namespace blobcheck
