#include "watch/watch.h"

#include <thread>

#include "domain/messages/watching.h"
#include "platform/limits.h"
#include "watch/held_opens.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;

// The stop is polled.
constexpr auto kLongestLoopSleep = 250ms;
// A download tells of each write, and the system joins those that wait to be read.
constexpr auto kAfterWrites = 5ms;

class Loop {
 public:
  Loop(const std::shared_ptr<Resources>& resources, const stores::Lookups& lookups,
       Listener& listener)
      : resources_(*resources), listener_(listener), tasks_(resources, listener) {
    for (const stores::Lookup& lookup : lookups.each) {
      places_.emplace_back(tasks_, stores_, lookup, false);
    }
    if (lookups.if_none_is_found) {
      places_.emplace_back(tasks_, stores_, *lookups.if_none_is_found, true);
    }
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  ~Loop() {
    if (resources_.guard) {
      resources_.guard->lift();
    }
  }

  void run() {
    for (Moment next = kLongAgo; !resources_.stop.is_met();) {
      take_changes(next);
      tasks_.take_results();
      for (std::string& notice : resources_.meter.take_notices()) {
        tasks_.tell({.message = Verbatim{std::move(notice)}});
      }
      LoopTime time;
      opens_.tend();
      tend_places(time);
      keep_report(time);
      tidy_memory(time);
      if (!resources_.guard || resources_.guard->is_answering()) {
        listener_.on_pulse();
      }
      next = time.next();
    }
    finish();
  }

 private:
  void take_changes(Moment until) {
    const Moment now = Clock::now();
    const auto longest = std::clamp(until, now, now + kLongestLoopSleep) - now;
    const auto changes =
        resources_.feed.wait(std::chrono::ceil<std::chrono::milliseconds>(longest));
    for (const platform::Change& change : changes) {
      for (WatchedPlace& place : places_) {
        place.hear(change);
      }
    }
    if (!changes.empty() && changes.back().kind == platform::Change::Kind::written &&
        opens_.empty()) {
      std::this_thread::sleep_for(kAfterWrites);
    }
  }

  [[nodiscard]] bool needs_last_resort() const {
    return std::ranges::all_of(
               places_,
               [](const auto& place) { return place.is_last_resort() || place.is_steady(); }) &&
           std::ranges::all_of(stores_,
                               [](const auto& one) { return one.second.place->is_last_resort(); });
  }

  void tend_places(LoopTime& time) {
    const bool is_last_resort_awake = needs_last_resort();
    const auto is_awake = [&](const WatchedPlace& place) {
      return !place.is_last_resort() || is_last_resort_awake;
    };
    const auto is_settled = [&](const WatchedPlace& place) {
      return !is_awake(place) || place.is_steady();
    };
    if (!is_ready_ && std::ranges::all_of(places_, is_settled)) {
      is_ready_ = true;
      tasks_.tell({Event::Kind::ready});
      for (const Message& absent : absent_models()) {
        tasks_.warn(absent);
      }
    }
    for (WatchedPlace& place : places_) {
      is_awake(place) ? place.tend(time) : place.let_go_of_stores();
      for (const platform::WatchId watch : place.take_dropped_watches()) {
        const auto wants = [&](const WatchedPlace& one) {
          return one.last_look().interests.contains(watch);
        };
        if (std::ranges::none_of(places_, wants)) {
          resources_.feed.remove(watch);
        }
      }
    }
  }

  [[nodiscard]] std::vector<Message> absent_models() const {
    std::vector<Message> messages;
    for (const std::string& name : resources_.options.scope.models) {
      if (std::ranges::none_of(stores_, [&](const auto& one) {
            const StoreView& view = one.second.store->view();
            return verify::has_model(view.store, *view.inventory, name);
          })) {
        messages.emplace_back(about_watching::NoSuchModelYet{name});
      }
    }
    return messages;
  }

  void keep_report(LoopTime& time) {
    bool has_all = is_ready_ && !stores_.empty();
    for (const auto& [key, owned] : stores_) {
      is_report_due_ |= owned.store->take_news_of_report();
      has_all &= owned.store->report().has_value();
    }
    is_report_due_ |= std::exchange(store_count_, stores_.size()) != stores_.size();
    if (!resources_.options.keep_report || !is_report_due_ || is_writing_report_ ||
        !time.has_reached(report_pauses_.end())) {
      return;
    }
    // A place that hangs must not leave the last run's report standing.
    if (!has_all && !time.has_reached(began_ + 10s)) {
      return;
    }
    is_report_due_ = false;
    is_writing_report_ = true;
    tasks_.send(
        [report = report()](Resources& resources) { return resources.options.keep_report(report); },
        [this](const std::optional<std::vector<Message>>& failures) {
          take_report_result(failures);
        });
  }

  [[nodiscard]] Report report() const {
    Report whole{.errors = absent_models()};
    const auto add_unread = [&](const Path& root) {
      whole.stores.push_back(unchecked_store(root, about_watching::Plain::not_read_yet));
    };
    for (const auto& [key, owned] : stores_) {
      if (const auto& report = owned.store->report()) {
        whole.stores.push_back(*report);
      } else {
        add_unread(owned.store->view().store.root);
      }
    }
    for (const WatchedPlace& place : places_) {
      if (!place.is_dormant() && (!place.is_steady() || whole.stores.empty())) {
        add_unread(place.path());
      }
    }
    return whole;
  }

  void take_report_result(const std::optional<std::vector<Message>>& failures) {
    is_writing_report_ = false;
    if (failures && failures->empty()) {
      report_pauses_ = {};
      return;
    }
    for (const Message& failure : failures.value_or(std::vector<Message>())) {
      tasks_.warn(failure);
    }
    report_pauses_.begin_next(Clock::now());
    is_report_due_ = true;
  }

  void tidy_memory(LoopTime& time) {
    has_worked_ |= !tasks_.are_all_back();
    if (has_worked_ && tasks_.are_all_back() && time.has_reached(next_tidying_)) {
      platform::return_free_memory();
      has_worked_ = false;
      next_tidying_ = time.now() + 2s;
    }
  }

  // A repair gets the time to end in good order, and to be told.
  void finish() {
    if (resources_.guard) {
      resources_.guard->lift();
    }
    while (!tasks_.are_all_back() && !resources_.stop.is_given_up()) {
      resources_.feed.wait(20ms);
      tasks_.take_results();
    }
  }

  Resources& resources_;
  Listener& listener_;
  BackgroundTasks tasks_;
  Stores stores_;
  std::list<WatchedPlace> places_;
  HeldOpens opens_{tasks_, stores_, places_};
  const Moment began_ = Clock::now();
  bool is_ready_ = false;
  std::size_t store_count_ = 0;
  bool is_report_due_ = true;
  bool is_writing_report_ = false;
  Pauses report_pauses_;
  bool has_worked_ = false;
  Moment next_tidying_ = kLongAgo;
};

}  // namespace

void run(const std::shared_ptr<Resources>& resources, const stores::Lookups& lookups,
         Listener& listener) {
  Loop(resources, lookups, listener).run();
}

}  // namespace blobcheck::watch
