#pragma once

#include <list>

#include "watch/watched_location.h"

namespace blobcheck::watch {

// The loop's side of the guard: it takes each held open to the store that has the file, and gives
// the guard the decision.
class HeldOpens {
 public:
  HeldOpens(Tasks& tasks, Stores& stores, std::list<WatchedLocation>& locations)
      : tasks_(tasks), stores_(stores), locations_(locations) {}

  // The locations must have every event that came before this update.
  void take(const Guard::Update& update);
  void advance();
  [[nodiscard]] bool empty() const { return opens_.empty(); }

 private:
  void report_end(PendingOpen& open, const Guard::Update& update);
  std::optional<OpenDecision> decide(PendingOpen& open);
  policy::Ruling ask_stores(PendingOpen& open, WatchedStore::Match match);
  bool waits_for_scan(const PendingOpen& open);
  std::optional<OpenDecision> decide_for_unknown_file(PendingOpen& open);
  std::optional<OpenDecision> decide_for_modified_file(PendingOpen& open);
  void probe(PendingOpen& open);
  OpenDecision without_verdict(PendingOpen& open) const;

  Tasks& tasks_;
  Stores& stores_;
  std::list<WatchedLocation>& locations_;
  std::map<std::uint64_t, PendingOpen> opens_;
};

}  // namespace blobcheck::watch
