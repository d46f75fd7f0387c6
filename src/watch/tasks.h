#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "platform/background.h"
#include "platform/change_feed.h"
#include "watch/guard.h"
#include "watch/options.h"

namespace blobcheck::watch {

// Runs a task at some later time, on any thread. It must not wait for the task.
using Executor = std::function<void(std::function<void()>)>;

// What a watch uses of the world outside it. Tests bring their own clock and executor.
struct Environment {
  std::optional<Path> state_directory;
  std::shared_ptr<platform::Disk> disk;
  std::shared_ptr<ThreadPool> pool;
  StopCondition stop;
  std::shared_ptr<const Clock> clock = std::make_shared<Clock>();
  Executor executor;  // If it is unset, each task gets a thread of the pool.
  std::function<bool()> is_on_battery = platform::is_on_battery;
};

// What the loop shares with its tasks, which may outlive it.
struct Resources : Environment {
  // Throws Failure if the options ask for a guard that cannot be had.
  Resources(Options given, Environment environment);

  // `state` may be null.
  engine::Context context(const engine::Settings& settings, state::StoreState* state) {
    return {settings, stop, *pool, *disk, rate, meter, state};
  }

  const Options options;
  RateLimiter rate;
  Meter meter;
  platform::ChangeFeed feed;
  std::unique_ptr<Guard> guard;                  // May be null.
  std::atomic<std::size_t> urgent_reads{0};      // Tasks that the scrub makes way for.
  std::atomic<bool> has_state_directory{false};  // At the last look.
};

// The scrub makes way for as long as one of these lives.
class UrgentRead {
 public:
  explicit UrgentRead(Resources& resources) : count_(resources.urgent_reads) { ++count_; }
  UrgentRead(const UrgentRead&) = delete;
  UrgentRead& operator=(const UrgentRead&) = delete;
  ~UrgentRead() { --count_; }

 private:
  std::atomic<std::size_t>& count_;
};

// Any call on a store can hang, so the loop makes none. It starts tasks, and acts on their results.
class Tasks {
 public:
  Tasks(std::shared_ptr<Resources> resources, Listener& listener)
      : resources_(std::move(resources)), listener_(listener) {}

  [[nodiscard]] const Options& options() const { return resources_->options; }
  [[nodiscard]] const Clock& clock() const { return *resources_->clock; }
  [[nodiscard]] Moment now() const { return clock().now(); }
  [[nodiscard]] Guard* guard() const { return resources_->guard.get(); }
  [[nodiscard]] bool are_all_done() const { return running_ == 0; }

  // `work` gets the Resources on another thread, and must own all else that it uses. `then` runs in
  // `take_results`. It gets the result, or null if the work threw, which is logged.
  template <typename Work, typename Then>
  void start(Work work, Then then) {
    using Result = std::invoke_result_t<Work, Resources&>;
    start_untyped([work = std::move(work)](
                      Resources& resources) { return std::make_shared<Result>(work(resources)); },
                  [then = std::move(then)](void* result) { then(static_cast<Result*>(result)); });
  }
  void take_results();

  void emit(Event event);
  // Unless the same was logged within the last hour.
  void warn(const std::string& message);

 private:
  struct Finished {
    std::function<void(void*)> then;
    std::shared_ptr<void> result;
    std::string failure;
  };
  struct Inbox {
    std::mutex mutex;
    std::vector<Finished> finished;
  };

  void start_untyped(std::function<std::shared_ptr<void>(Resources&)> work,
                     std::function<void(void*)> then);

  std::shared_ptr<Resources> resources_;
  Listener& listener_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::size_t running_ = 0;
  std::vector<std::pair<std::string, Moment>> warnings_;
};

}  // namespace blobcheck::watch
