#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "base/stop_condition.h"
#include "operations/call.h"
#include "operations/runtime.h"

namespace blobcheck::operations {

// Work that a Supervisor has started.
template <typename Result>
struct Pending {
  std::future<void> done;
  std::shared_ptr<std::optional<Result>> result;

  [[nodiscard]] bool is_done() const {
    return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  // Only once it is done. Throws what the work threw.
  Result take() {
    done.get();
    return std::move(**result);
  }
};

// Keeps a call's thread away from every file, since a system call can hang for good. The work is
// done on other threads, while this one watches the clock and updates the observer.
class Supervisor {
 public:
  using Clock = StopCondition::Clock;

  Supervisor(const Runtime& runtime, const Call& call);

  [[nodiscard]] const StopCondition& stop() const { return stop_; }
  [[nodiscard]] const std::shared_ptr<Meter>& meter() const { return meter_; }

  // The work may outlive the call, so it must own all that it uses.
  template <typename Work>
  auto start(Work work) {
    using Result = std::invoke_result_t<Work>;
    auto result = std::make_shared<std::optional<Result>>();
    return Pending<Result>{pool_->start([result, work = std::move(work)] { *result = work(); }),
                           result};
  }

  // Waits until the work is done, or else until the call is given up, and then answers false.
  bool wait(const std::future<void>& done);
  // The same, but also gives way to other work if this shows no progress after `turn_ends`, or
  // after the stop.
  bool wait_for_turn(const std::future<void>& done, std::optional<Clock::time_point> turn_ends);
  // The end of an equal share of the time that is left. Nothing without a deadline.
  [[nodiscard]] std::optional<Clock::time_point> end_of_share(std::size_t shares) const;

  // Nothing if the call was given up first.
  template <typename Work>
  auto run(Work work) {
    auto pending = start(std::move(work));
    return wait(pending.done) ? std::optional(pending.take()) : std::nullopt;
  }

 private:
  bool wait_unless(const std::future<void>& done, const std::function<bool()>& gives_way);

  std::shared_ptr<ThreadPool> pool_;
  StopCondition stop_;
  Observer* observer_;
  std::shared_ptr<Meter> meter_ = std::make_shared<Meter>();
  Clock::time_point last_update_ = Clock::now();
};

// Why a store has no report, or only part of one.
constexpr const char* kStoreNotListed = "the run ended before all its files were listed";
constexpr const char* kStoreHangs =
    "the run ended while the file system had not answered; check that its drive or mount is "
    "working. A file that was just being moved or repaired may be missing from this report";
constexpr const char* kOutOfMemory =
    "there is not enough memory to check it; raise the limit, or use fewer --jobs";

}  // namespace blobcheck::operations
