#pragma once

#include <map>
#include <memory>
#include <string>

#include "watch/watched_store.h"

namespace blobcheck::watch {

class WatchedPlace;

// Two places may lead to one store, and the first to find it keeps it.
struct OwnedStore {
  const WatchedPlace* place = nullptr;
  std::shared_ptr<WatchedStore> store;
};
using Stores = std::map<std::string, OwnedStore>;

// A path that the user named, or a usual place. It decides when to look at it again.
class WatchedPlace {
 public:
  WatchedPlace(BackgroundTasks& tasks, Stores& stores, stores::Lookup lookup, bool is_last_resort)
      : tasks_(tasks),
        stores_(stores),
        lookup_(std::move(lookup)),
        is_last_resort_(is_last_resort) {}

  void hear(const platform::Change& change);
  // For an open of a file that no store knows. False once a look has begun since then, and is back.
  bool hurry_for(const HeldOpen& open);
  void tend(LoopTime& time);
  // Until `tend` is called again.
  void let_go_of_stores();

  // Whether no change can be missed any more.
  [[nodiscard]] bool is_steady() const { return is_steady_; }
  [[nodiscard]] bool is_last_resort() const { return is_last_resort_; }
  [[nodiscard]] bool is_dormant() const { return is_dormant_; }
  [[nodiscard]] const Path& path() const { return lookup_.location; }
  [[nodiscard]] const Look& last_look() const { return look_; }
  std::vector<platform::WatchId> take_dropped_watches() { return std::exchange(dropped_, {}); }

 private:
  [[nodiscard]] bool has_store() const;
  void start_look(Moment now);
  void take(Look look, bool is_routine);
  void take(StoreView view, const std::string& key, bool is_routine);
  void drop_stores_but(const std::set<std::string>& keys);

  BackgroundTasks& tasks_;
  Stores& stores_;
  const stores::Lookup lookup_;
  const bool is_last_resort_;
  Look look_;  // Without its stores.
  RecentChanges recent_;
  Moment next_forgetting_ = kLongAgo;
  std::vector<platform::WatchId> dropped_;
  std::vector<Path> new_directories_;
  bool is_guarding_new_directories_ = false;

  Moment look_wanted_ = kLongAgo;
  Moment end_of_rest_ = kLongAgo;
  Moment next_routine_look_ = kNever;
  bool is_hurried_ = false;
  bool is_looking_ = false;
  bool have_stamps_changed_ = false;
  std::size_t looks_ = 0;
  bool is_steady_ = false;
  bool is_dormant_ = false;
};

}  // namespace blobcheck::watch
