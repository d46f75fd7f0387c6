#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "domain/failure.h"
#include "platform/change_feed.h"
#include "watch/guard.h"
#include "watch/options.h"

namespace blobcheck::watch {

// What the loop shares with its errands, which may outlive it.
struct Workshop {
  Workshop(Options given, std::optional<Path> state, std::shared_ptr<platform::Disk> disk_given,
           std::shared_ptr<engine::Workers> workers_given, StopCondition until);

  // `state` may be null.
  engine::Context context(const engine::Settings& settings, state::StoreState* state);

  const Options options;
  const std::optional<Path> state_folder;
  const std::shared_ptr<platform::Disk> disk;
  const std::shared_ptr<engine::Workers> workers;
  const StopCondition stop;
  RateLimiter rate;
  Meter meter;
  platform::ChangeFeed feed;
  std::unique_ptr<Guard> guard;  // May be null.
};

// Any call on a store can hang, so the loop makes none. It sends errands, and acts on their
// results.
class Errands {
 public:
  Errands(std::shared_ptr<Workshop> workshop, Listener& listener)
      : workshop_(std::move(workshop)), listener_(listener) {}

  [[nodiscard]] const Options& options() const { return workshop_->options; }
  [[nodiscard]] Guard* guard() const { return workshop_->guard.get(); }
  [[nodiscard]] bool are_all_back() const { return away_ == 0; }

  // `work` gets the Workshop on another thread, and must own all else that it uses. `then` gets its
  // result in `take_results`, or nothing if it threw, which is told.
  template <typename Work, typename Then>
  void send(Work work, Then then) {
    auto result = std::make_shared<std::optional<std::invoke_result_t<Work, Workshop&>>>();
    start([result, work = std::move(work)](Workshop& workshop) { *result = work(workshop); },
          [result, then = std::move(then)] { then(std::move(*result)); });
  }
  void take_results();

  void tell(Event event);
  // Unless the same was told within the last hour.
  void warn(const Message& message);

 private:
  struct Result {
    std::function<void()> then;
    Message failure;
  };
  struct Inbox {
    std::mutex mutex;
    std::vector<Result> results;
  };

  void start(std::function<void(Workshop&)> work, std::function<void()> then);

  std::shared_ptr<Workshop> workshop_;
  Listener& listener_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::size_t away_ = 0;
  std::vector<std::pair<Message, Moment>> warnings_;
};

}  // namespace blobcheck::watch
