#include "base/stop_condition.h"

#include <thread>

#include "support/testing.h"

namespace blobcheck {
namespace {

using namespace std::chrono_literals;

using StepsTaken = std::vector<bool>;

StepsTaken steps_taken_by(const StopCondition& stop) {
  return {stop.is_met(), stop.is_overdue(), stop.is_given_up()};
}

TEST_CASE("after its deadline a condition is met, then overdue, and then given up") {
  const auto steps_after = [](std::chrono::nanoseconds past_deadline) {
    return steps_taken_by(StopCondition({}, -past_deadline));
  };
  CHECK(steps_after(-1h) == StepsTaken{false, false, false});
  CHECK(steps_after(0s) == StepsTaken{true, false, false});
  CHECK(steps_after(StopCondition::kUntilOverdue + 1ms) == StepsTaken{true, true, false});
  CHECK(steps_after(StopCondition::kUntilGivenUp + 1ms) == StepsTaken{true, true, true});
}

TEST_CASE("with no deadline and no request, a condition is not met") {
  CHECK(steps_taken_by(StopCondition()) == StepsTaken{false, false, false});
}

TEST_CASE("a request's steps count from when any copy of the condition first saw it") {
  std::stop_source source;
  const StopCondition stop(source.get_token(), 1h);
  const std::vector<StopCondition> copies{stop};
  CHECK_FALSE(stop.is_met());
  source.request_stop();
  CHECK(steps_taken_by(stop) == StepsTaken{true, false, false});
  std::this_thread::sleep_for(StopCondition::kUntilOverdue + 10ms);
  CHECK(copies.front().is_overdue());
}

TEST_CASE("a sleep lasts until its moment, unless the condition is met first") {
  const auto start = StopCondition::Clock::now();
  CHECK(StopCondition().sleep_until(start + 30ms));
  CHECK(StopCondition::Clock::now() >= start + 30ms);
  CHECK_FALSE(StopCondition({}, 10ms).sleep_until(start + 1min));
  CHECK(StopCondition::Clock::now() < start + 30s);
}

}  // namespace
}  // namespace blobcheck
