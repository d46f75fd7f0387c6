#include "watch/background_tasks.h"

#include <utility>

#include "domain/messages/calls.h"
#include "domain/messages/watching.h"
#include "platform/process.h"

namespace blobcheck::watch {

void BackgroundTasks::start(std::function<void(Resources&)> work, std::function<void()> then) {
  ++away_;
  resources_->pool->start([resources = resources_, inbox = inbox_, work = std::move(work),
                           then = std::move(then)]() mutable {
    Result result{std::exchange(then, nullptr)};
    try {
      work(*resources);
    } catch (const Failure& failure) {
      result.failure = failure.message();
    } catch (const std::bad_alloc&) {
      result.failure = about_calls::Plain::out_of_memory;
    } catch (const std::exception&) {
      result.failure = resources->stop.is_met() ? Message() : about_watching::Plain::task_failed;
    }
    const std::lock_guard lock(inbox->mutex);
    inbox->results.push_back(std::move(result));
    resources->feed.wake();
  });
}

void BackgroundTasks::take_results() {
  std::unique_lock lock(inbox_->mutex);
  const std::vector<Result> results = std::exchange(inbox_->results, {});
  lock.unlock();
  for (const Result& result : results) {
    --away_;
    if (!result.failure.empty()) {
      warn(result.failure);
    }
    result.then();
  }
}

void BackgroundTasks::tell(Event event) {
  event.time = platform::nanoseconds_since_1970() / kNanosPerSecond;
  listener_.on_event(event);
}

void BackgroundTasks::warn(const Message& message) {
  constexpr std::size_t kMostWarningsAnHour = 100;
  const Moment now = Clock::now();
  std::erase_if(warnings_,
                [&](const auto& one) { return now - one.second > std::chrono::hours(1); });
  const auto is_same = [&](const auto& one) { return one.first == message; };
  if (warnings_.size() < kMostWarningsAnHour && std::ranges::none_of(warnings_, is_same)) {
    warnings_.emplace_back(message, now);
    tell({.kind = Event::Kind::warning, .message = message});
  }
}

}  // namespace blobcheck::watch
