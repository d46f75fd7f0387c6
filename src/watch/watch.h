#pragma once

#include "watch/held_opens.h"
#include "watch/history_keeper.h"

namespace blobcheck::watch {

// The loop of a watch. One thread runs it, owns all that is known, and touches no file. policy.h
// explains what it does and why.
class Watch {
 public:
  // Throws Failure if the options ask for a guard that cannot be had.
  Watch(Options options, Environment environment, const stores::Lookups& lookups,
        Listener& listener);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Returns within a few seconds of the stop, even if a store hangs.
  void run();

  // `run` alternates between these two, and a test may do so instead.

  // The end of a task also ends the wait.
  std::vector<platform::Change> wait_for_changes(std::chrono::milliseconds longest);
  // Does all that is due. Returns when more will be, unless a change or a task's end comes first.
  Moment turn(const std::vector<platform::Change>& changes);

 private:
  void handle(const std::vector<platform::Change>& changes);
  void advance_locations(Turn& turn);
  [[nodiscard]] std::vector<std::string> absent_models() const;
  void keep_history(Turn& turn);
  void write_report(Turn& turn);
  [[nodiscard]] Report report() const;
  void return_free_memory(Turn& turn);

  const std::shared_ptr<Resources> resources_;
  Listener& listener_;
  HistoryKeeper history_{listener_};
  Tasks tasks_{resources_, history_};
  Stores stores_;
  std::list<WatchedLocation> locations_;
  HeldOpens opens_{tasks_, stores_, locations_};
  const Moment began_ = tasks_.now();
  bool is_ready_ = false;

  std::size_t store_count_ = 0;
  bool is_report_due_ = true;
  bool is_writing_report_ = false;
  Backoff report_retry_;

  bool has_worked_ = false;
  Moment next_memory_return_ = kLongAgo;
};

}  // namespace blobcheck::watch
