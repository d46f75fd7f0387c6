#include "watch/workshop.h"

#include <utility>

#include "domain/messages/calls.h"
#include "domain/messages/watching.h"
#include "platform/process.h"

namespace blobcheck::watch {

Workshop::Workshop(Options given, std::optional<Path> state,
                   std::shared_ptr<platform::Disk> disk_given,
                   std::shared_ptr<engine::Workers> workers_given, StopCondition until)
    : options(std::move(given)),
      state_folder(std::move(state)),
      disk(std::move(disk_given)),
      workers(std::move(workers_given)),
      stop(std::move(until)),
      rate(options.rate_limit) {
  if (options.guard) {
    guard = std::make_unique<Guard>(*options.guard, [this] { feed.wake(); });
  }
}

engine::Context Workshop::context(const engine::Settings& settings, state::StoreState* state) {
  return {settings, stop, *workers, *disk, rate, meter, state};
}

void Errands::start(std::function<void(Workshop&)> work, std::function<void()> then) {
  ++away_;
  workshop_->workers->pool().start_elsewhere([workshop = workshop_, inbox = inbox_,
                                              work = std::move(work),
                                              then = std::move(then)]() mutable {
    Result result{std::exchange(then, nullptr)};
    try {
      work(*workshop);
    } catch (const Failure& failure) {
      result.failure = failure.message();
    } catch (const std::bad_alloc&) {
      result.failure = about_calls::Plain::out_of_memory;
    } catch (const std::exception&) {
      result.failure = workshop->stop.is_met() ? Message() : about_watching::Plain::errand_failed;
    }
    const std::lock_guard lock(inbox->mutex);
    inbox->results.push_back(std::move(result));
    workshop->feed.wake();
  });
}

void Errands::take_results() {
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

void Errands::tell(Event event) {
  event.time = platform::nanoseconds_since_1970() / kNanosPerSecond;
  listener_.on_event(event);
}

void Errands::warn(const Message& message) {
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
