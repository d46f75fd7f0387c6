#include "watch/history_keeper.h"

#include <algorithm>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <map>
#include "base/units.h"
#include "domain/failure.h"
#include "platform/process.h"

namespace blobcheck::watch {
namespace {

// An idle watch should let the disk sleep.
constexpr std::int64_t kSecondsBetweenSameVerdicts = 600;
constexpr std::chrono::seconds kBetweenLooksAtLock{5};
constexpr std::size_t kMostPendingNews = 5000;

bool has_news(const state::HistoryUpdate& update) {
  return !update.news.empty() || !update.events.empty();
}

}  // namespace

struct HistoryKeeper::Written {
  std::shared_ptr<state::WatchLock> lock;
  bool was_deleted = false;
  state::Recorded recorded{true};
  std::optional<std::vector<PastEvent>> events;
};

void HistoryKeeper::on_event(const Event& event) {
  next_.on_event(event);
  if (const auto past = state::past_event_of(event)) {
    state::append({*past}, pending_.events);
    state::append({*past}, events_);
    has_changed_ = true;
  }
  const std::int64_t now_ns = platform::nanoseconds_since_1970();
  if (auto news = state::news_of(event, now_ns)) {
    queue(std::move(*news));
  } else if (event.finding && event.finding->kind == FindingKind::no_store) {
    std::erase_if(latest_, [&](const state::News& one) { return one.path == event.store; });
    queue({.kind = state::News::Kind::no_store, .path = event.store, .time_ns = now_ns});
  }
}

void HistoryKeeper::queue(state::News news) {
  if (news.kind != state::News::Kind::event) {
    std::erase_if(pending_.news, [&](const state::News& earlier) {
      return earlier.kind == news.kind && earlier.path == news.path;
    });
  } else if (pending_.news.size() >= kMostPendingNews) {
    return;  // The store's next report says as much.
  }
  pending_.news.push_back(std::move(news));
}

void HistoryKeeper::take_report(const StoreReport& report) {
  state::News news = state::news_of(report, platform::nanoseconds_since_1970());
  std::erase_if(latest_, [&](const state::News& one) { return one.path == news.path; });
  latest_.push_back(news);
  queue(std::move(news));
}

void HistoryKeeper::advance(Tasks& tasks, Turn& turn) {
  if (!tasks.options().keeps_history) {
    pending_ = {};
    return;
  }
  if (!is_writing_ && turn.has_reached(retry_.next_try) &&
      turn.has_reached(has_news(pending_) ? next_write_ : next_look_)) {
    start_writing(tasks);
  }
}

void HistoryKeeper::flush(Tasks& tasks) {
  if (tasks.options().keeps_history && !is_writing_ && has_news(pending_) &&
      retry_.next_try != kNever) {
    retry_.next_try = kNever;
    start_writing(tasks);
  }
}

void HistoryKeeper::start_writing(Tasks& tasks) {
  is_writing_ = true;
  const auto update = std::make_shared<state::HistoryUpdate>(std::exchange(pending_, {}));
  update->fresh_seconds = kSecondsBetweenSameVerdicts;
  if (!update->news.empty()) {
    update->search = state::search_of(given_, latest_);
  }
  const auto write = [update, lock = lock_](Resources& resources) {
    const Path& directory = *resources.state_directory;
    Written written{.was_deleted = lock && !lock->is_visible()};
    std::string lock_problem;
    try {
      written.lock =
          lock && !written.was_deleted ? lock : std::make_shared<state::WatchLock>(directory);
    } catch (const Failure& failure) {
      lock_problem = failure.message() + " (`blobcheck status` will not show this watch)";
    }
    if (has_news(*update)) {
      written.recorded = state::record(directory, *update);
    }
    if (written.recorded.problem.empty()) {
      written.recorded.problem = lock_problem;
    }
    // Only the report shows them, and other commands may have added some.
    if (resources.options.keep_report && written.recorded.is_written && !written.was_deleted &&
        (!lock || has_news(*update))) {
      written.events = state::read_history(directory).events;
    }
    return written;
  };
  tasks.start(write, [this, &tasks, update, began = tasks.now()](Written* written) {
    const Moment now = tasks.now();
    next_write_ = now + std::min<Duration>(10 * (now - began), std::chrono::seconds(1));
    next_look_ = now + kBetweenLooksAtLock;
    take_written(tasks, *update, written);
  });
}

void HistoryKeeper::take_written(Tasks& tasks, const state::HistoryUpdate& update,
                                 Written* written) {
  is_writing_ = false;
  const bool is_written = written != nullptr && written->recorded.is_written;
  if (written != nullptr) {
    lock_ = written->lock;
    if (written->was_deleted) {
      for (const state::News& news : latest_) {
        queue(news);
      }
    } else if (!written->recorded.problem.empty() && retry_.failures == 0) {
      tasks.warn(written->recorded.problem);
    }
    if (written->events) {
      state::append(pending_.events, *written->events);
      has_changed_ |= written->events->size() != events_.size();
      events_ = std::move(*written->events);
    }
  }
  if (is_written && lock_) {
    retry_ = {};
    return;
  }
  if (retry_.next_try != kNever) {
    policy::back_off(retry_, tasks.now());
  }
  if (!is_written) {
    const state::HistoryUpdate later = std::exchange(pending_, update);
    std::ranges::for_each(later.news, [&](const state::News& news) { queue(news); });
    state::append(later.events, pending_.events);
  }
}

void add_history_to(Report& report, const std::vector<PastEvent>& events) {
  const std::int64_t now = platform::nanoseconds_since_1970() / kNanosPerSecond;
  std::map<std::string_view, std::vector<const PastEvent*>> repairs;
  for (const StoreReport& store : report.stores) {
    repairs[store.path];
  }
  std::vector<PastEvent> own;
  for (const PastEvent& event : events) {
    if (const auto store = repairs.find(event.store); store != repairs.end()) {
      own.push_back(event);
      if (event.is_recent_repair(now)) {
        store->second.push_back(&event);
      }
    }
  }
  for (StoreReport& store : report.stores) {
    if (const auto& recent = repairs.at(store.path); !recent.empty()) {
      store.notes.push_back(fmt::format(
          "Repaired in the last 7 days: {}. The latest was {}, at {}.",
          counted(recent.size(), "file"), recent.back()->path, format_time(recent.back()->time)));
    }
  }
  report.history = std::make_shared<const std::vector<PastEvent>>(std::move(own));
}

}  // namespace blobcheck::watch
