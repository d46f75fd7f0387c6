#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "watch/resources.h"

namespace blobcheck::watch {

// Any call on a store can hang, so the loop makes none. It sends tasks, and acts on their
// results.
class BackgroundTasks {
 public:
  BackgroundTasks(std::shared_ptr<Resources> resources, Listener& listener)
      : resources_(std::move(resources)), listener_(listener) {}

  [[nodiscard]] const Options& options() const { return resources_->options; }
  [[nodiscard]] Guard* guard() const { return resources_->guard.get(); }
  [[nodiscard]] bool are_all_back() const { return away_ == 0; }

  // `work` gets the Resources on another thread, and must own all else that it uses. `then` gets
  // its result in `take_results`, or nothing if it threw, which is told.
  template <typename Work, typename Then>
  void send(Work work, Then then) {
    auto result = std::make_shared<std::optional<std::invoke_result_t<Work, Resources&>>>();
    start([result, work = std::move(work)](Resources& resources) { *result = work(resources); },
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

  void start(std::function<void(Resources&)> work, std::function<void()> then);

  std::shared_ptr<Resources> resources_;
  Listener& listener_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::size_t away_ = 0;
  std::vector<std::pair<Message, Moment>> warnings_;
};

}  // namespace blobcheck::watch
