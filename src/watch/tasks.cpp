#include "watch/tasks.h"

#include "base/units.h"
#include "domain/failure.h"

namespace blobcheck::watch {

Resources::Resources(Options given, Environment environment)
    : Environment(std::move(environment)), options(std::move(given)), rate(options.rate_limit) {
  if (!executor) {
    executor = [this](std::function<void()> task) { pool->start(std::move(task)); };
  }
  if (options.guard) {
    guard = std::make_unique<Guard>(*options.guard, [this] { feed.wake(); });
  }
}

void Tasks::start_untyped(std::function<std::shared_ptr<void>(Resources&)> work,
                          std::function<void(void*)> then) {
  ++running_;
  resources_->executor([resources = resources_, inbox = inbox_, work = std::move(work),
                        then = std::move(then)]() mutable {
    Finished finished{std::exchange(then, nullptr)};
    try {
      finished.result = work(*resources);
    } catch (const Failure& failure) {
      finished.failure = failure.message();
    } catch (const std::bad_alloc&) {
      finished.failure = "a background task ran out of memory, and will be tried again";
    } catch (const std::exception& error) {
      if (!resources->stop.is_met()) {
        finished.failure = fmt::format(
            "a background task failed unexpectedly ({}), and will be tried again", error.what());
      }
    }
    const std::lock_guard lock(inbox->mutex);
    inbox->finished.push_back(std::move(finished));
    resources->feed.wake();
  });
}

void Tasks::take_results() {
  std::unique_lock lock(inbox_->mutex);
  const std::vector<Finished> all = std::exchange(inbox_->finished, {});
  lock.unlock();
  for (const Finished& finished : all) {
    --running_;
    if (!finished.failure.empty()) {
      warn(finished.failure);
    }
    finished.then(finished.result.get());
  }
}

void Tasks::emit(Event event) {
  event.time = platform::nanoseconds_since_1970() / kNanosPerSecond;
  listener_.on_event(event);
}

void Tasks::warn(const std::string& message) {
  constexpr std::size_t kMostWarningsAnHour = 100;
  std::erase_if(warnings_,
                [&](const auto& one) { return now() - one.second > std::chrono::hours(1); });
  const auto is_same = [&](const auto& one) { return one.first == message; };
  if (warnings_.size() < kMostWarningsAnHour && std::ranges::none_of(warnings_, is_same)) {
    warnings_.emplace_back(message, now());
    emit({.kind = Event::Kind::warning, .message = message});
  }
}

}  // namespace blobcheck::watch
