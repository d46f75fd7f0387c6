#pragma once

#include <list>
#include <map>

#include "watch/watched_place.h"

namespace blobcheck::watch {

// The loop's side of the guard: it takes each held open to the store that has the file, and gives
// the guard the ruling.
class HeldOpens {
 public:
  HeldOpens(BackgroundTasks& tasks, Stores& stores, std::list<WatchedPlace>& places)
      : tasks_(tasks), stores_(stores), places_(places) {}

  void tend();
  [[nodiscard]] bool empty() const { return opens_.empty(); }

 private:
  void take(const Guard::News& news);
  void tell_of_end(PendingOpen& open, const Guard::News& news);
  std::optional<Guard::Word> decide(PendingOpen& open);
  WatchedStore::Ruling ask_stores(PendingOpen& open, WatchedStore::Match match);
  bool waits_for_look(const HeldOpen& open);
  std::optional<Guard::Word> decide_for_unknown_file(PendingOpen& open);
  std::optional<Guard::Word> decide_for_modified_file(PendingOpen& open);
  void probe(PendingOpen& open);
  Guard::Word without_verdict(PendingOpen& open) const;

  BackgroundTasks& tasks_;
  Stores& stores_;
  std::list<WatchedPlace>& places_;
  std::map<std::uint64_t, PendingOpen> opens_;
};

}  // namespace blobcheck::watch
