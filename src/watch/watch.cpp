#include "watch/watch.h"

#include <thread>

#include "platform/limits.h"

namespace blobcheck::watch {

using namespace std::chrono_literals;

Watch::Watch(Options options, Environment environment, const stores::Lookups& lookups,
             Listener& listener)
    : resources_(std::make_shared<Resources>(std::move(options), std::move(environment))),
      listener_(listener) {
  for (const stores::Lookup& lookup : lookups.each) {
    locations_.emplace_back(tasks_, stores_, lookup, false);
  }
  if (lookups.if_none_is_found) {
    locations_.emplace_back(tasks_, stores_, *lookups.if_none_is_found, true);
  }
}

Watch::~Watch() {
  if (resources_->guard) {
    resources_->guard->lift();
  }
}

void Watch::run() {
  constexpr auto kBetweenPollsOfStop = 250ms;
  for (Moment next = kLongAgo; !resources_->stop.is_met();) {
    const Moment now = tasks_.now();
    const Duration longest = std::clamp(next, now, now + kBetweenPollsOfStop) - now;
    next = turn(wait_for_changes(std::chrono::ceil<std::chrono::milliseconds>(longest)));
  }
  if (resources_->guard) {
    resources_->guard->lift();
  }
  // A repair gets the time to end cleanly, and to be reported.
  history_.flush(tasks_);
  while (!tasks_.are_all_done() && !resources_->stop.is_given_up()) {
    resources_->feed.wait(20ms);
    tasks_.take_results();
    history_.flush(tasks_);
  }
}

Moment Watch::turn(const std::vector<platform::Change>& changes) {
  handle(changes);
  Guard* const guard = tasks_.guard();
  const auto updates = guard != nullptr ? guard->take_updates() : std::vector<Guard::Update>();
  if (!updates.empty()) {
    // The event of a file's arrival is queued before any open of that file.
    handle(resources_->feed.wait(0ms));
  }
  for (const Guard::Update& update : updates) {
    opens_.take(update);
  }
  tasks_.take_results();
  for (std::string& notice : resources_->meter.take_notices()) {
    tasks_.emit({.message = std::move(notice)});
  }

  Turn current(tasks_.now());
  opens_.advance();
  advance_locations(current);
  keep_history(current);
  write_report(current);
  return_free_memory(current);
  if (guard == nullptr || guard->is_answering()) {
    listener_.on_pulse();
  }
  // The second read of the feed may have used up the wake-up for a later update.
  return updates.empty() ? current.next() : current.now();
}

void Watch::handle(const std::vector<platform::Change>& changes) {
  for (const platform::Change& change : changes) {
    for (WatchedLocation& location : locations_) {
      location.handle(change);
    }
  }
}

std::vector<platform::Change> Watch::wait_for_changes(std::chrono::milliseconds longest) {
  std::vector<platform::Change> changes = resources_->feed.wait(longest);
  // A download raises an event for each write, and the system joins those that wait to be read.
  if (!changes.empty() && changes.back().kind == platform::Change::Kind::written &&
      opens_.empty()) {
    std::this_thread::sleep_for(5ms);
  }
  return changes;
}

void Watch::advance_locations(Turn& turn) {
  const bool needs_fallback =
      std::ranges::all_of(locations_,
                          [](const auto& one) { return one.is_fallback() || one.is_ready(); }) &&
      std::ranges::all_of(stores_,
                          [](const auto& one) { return one.second.location->is_fallback(); });
  const auto is_needed = [&](const WatchedLocation& location) {
    return !location.is_fallback() || needs_fallback;
  };
  if (!is_ready_ && std::ranges::all_of(locations_, [&](const WatchedLocation& location) {
        return !is_needed(location) || location.is_ready();
      })) {
    is_ready_ = true;
    tasks_.emit({Event::Kind::ready});
    for (const std::string& absent : absent_models()) {
      tasks_.warn(absent);
    }
  }
  for (WatchedLocation& location : locations_) {
    if (is_needed(location)) {
      location.advance(turn);
    } else {
      location.release_stores();
    }
    for (const platform::WatchId id : location.take_dropped_watches()) {
      if (std::ranges::none_of(locations_, [&](const auto& one) { return one.uses(id); })) {
        resources_->feed.remove(id);
      }
    }
  }
}

std::vector<std::string> Watch::absent_models() const {
  std::vector<std::string> messages;
  for (const std::string& name : resources_->options.scope.models) {
    if (std::ranges::none_of(stores_, [&](const auto& one) {
          return verify::has_model(one.second.store->store(), one.second.store->inventory(), name);
        })) {
      messages.push_back(
          fmt::format("no store has the model {} yet. It will be checked when it arrives", name));
    }
  }
  return messages;
}

void Watch::keep_history(Turn& turn) {
  bool has_news = false;
  bool has_all = is_ready_;
  for (const auto& [key, owned] : stores_) {
    if (owned.store->take_report_change()) {
      is_report_due_ = has_news = true;
      history_.take_report(*owned.store->report());
    }
    has_all &= owned.store->report() != nullptr;
  }
  if (!has_all) {
    history_.cover({});
  } else if (has_news && resources_->options.covers_its_paths) {
    std::vector<Path> paths;
    for (const WatchedLocation& location : locations_) {
      paths.push_back(location.path());
    }
    history_.cover(std::move(paths));
  }
  history_.advance(tasks_, turn);
  is_report_due_ |= history_.take_change() && has_all;
}

void Watch::write_report(Turn& turn) {
  bool has_all = is_ready_ && !stores_.empty();
  for (const auto& [key, owned] : stores_) {
    has_all &= owned.store->report() != nullptr;
  }
  is_report_due_ |= std::exchange(store_count_, stores_.size()) != stores_.size();
  if (!resources_->options.keep_report || !is_report_due_ || is_writing_report_ ||
      !turn.has_reached(report_retry_.next_try) ||
      (!has_all && !turn.has_reached(began_ + policy::kLongestWaitForFirstReport))) {
    return;
  }
  is_report_due_ = false;
  is_writing_report_ = true;
  tasks_.start(
      [whole = std::make_shared<Report>(report())](Resources& resources) {
        return resources.options.keep_report(std::move(*whole));
      },
      [this](const std::vector<std::string>* failures) {
        is_writing_report_ = false;
        if (failures != nullptr && failures->empty()) {
          report_retry_ = {};
          return;
        }
        for (std::size_t i = 0; failures != nullptr && i < failures->size(); ++i) {
          tasks_.warn((*failures)[i]);
        }
        policy::back_off(report_retry_, tasks_.now());
        is_report_due_ = true;
      });
}

Report Watch::report() const {
  Report whole;
  for (std::string& absent : absent_models()) {
    whole.errors.emplace_back(std::move(absent));
  }
  for (const auto& [key, owned] : stores_) {
    if (const StoreReport* const known = owned.store->report()) {
      whole.stores.push_back(*known);
    } else {
      whole.stores.push_back(unchecked_store(owned.store->store().root, kNotCheckedYet));
    }
  }
  for (const WatchedLocation& location : locations_) {
    if (!location.is_dormant() && (!location.is_ready() || whole.stores.empty())) {
      whole.stores.push_back(unchecked_store(location.path(), kNotCheckedYet));
    }
  }
  add_history_to(whole, history_.events());
  return whole;
}

void Watch::return_free_memory(Turn& turn) {
  has_worked_ |= !tasks_.are_all_done();
  if (has_worked_ && tasks_.are_all_done() && turn.has_reached(next_memory_return_)) {
    platform::return_free_memory();
    has_worked_ = false;
    next_memory_return_ = turn.now() + 2s;
  }
}

}  // namespace blobcheck::watch
