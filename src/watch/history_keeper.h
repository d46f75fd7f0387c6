#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "state/history.h"
#include "watch/knowledge.h"
#include "watch/policy.h"
#include "watch/tasks.h"

namespace blobcheck::watch {

// Passes a watch's events on to its listener, and keeps them and the verdicts in the history. It
// also holds the lock by which `status` sees the watch. It lives on the loop's thread.
class HistoryKeeper : public Listener {
 public:
  explicit HistoryKeeper(Listener& next) : next_(next) {}

  void on_event(const Event& event) override;
  void on_pulse() override { next_.on_pulse(); }

  void take_report(const StoreReport& report);
  // The watched paths, once every store in them has a report.
  void cover(std::vector<Path> paths) { given_ = std::move(paths); }
  // Starts to write what is new.
  void advance(Tasks& tasks, Turn& turn);
  // At the stop, whatever pause a failure has asked for.
  void flush(Tasks& tasks);

  // Those of earlier runs too. Oldest first.
  [[nodiscard]] const std::vector<PastEvent>& events() const { return events_; }
  bool take_change() { return std::exchange(has_changed_, false); }

 private:
  struct Written;

  void start_writing(Tasks& tasks);
  void take_written(Tasks& tasks, const state::HistoryUpdate& update, Written* written);
  void queue(state::News news);

  Listener& next_;
  state::HistoryUpdate pending_;
  std::vector<state::News> latest_;  // Of each store, for a history that has to start again.
  std::vector<Path> given_;
  std::vector<PastEvent> events_;
  bool has_changed_ = false;
  std::shared_ptr<state::WatchLock> lock_;
  bool is_writing_ = false;
  Moment next_look_ = kLongAgo;
  Moment next_write_ = kLongAgo;
  Backoff retry_;
};

// Gives the report the events of its stores, and each store a note of its latest repairs.
void add_history_to(Report& report, const std::vector<PastEvent>& events);

}  // namespace blobcheck::watch
