#pragma once

#include "watch/watched_store.h"

namespace blobcheck::watch {

class WatchedLocation;

// Two locations may lead to one store, and the first to find it keeps it.
struct OwnedStore {
  const WatchedLocation* location = nullptr;
  std::shared_ptr<WatchedStore> store;
  bool has_existed = false;
};
using Stores = std::map<std::string, OwnedStore>;

// A path that the user gave, or a default location of a store. It turns events into scans, one at a
// time: a partial one where the events name paths in a store, and otherwise a full one.
class WatchedLocation {
 public:
  WatchedLocation(Tasks& tasks, Stores& stores, stores::Lookup lookup, bool is_fallback)
      : tasks_(tasks), stores_(stores), lookup_(std::move(lookup)), is_fallback_(is_fallback) {}

  void handle(const platform::Change& change);
  // For an open of a file that no store knows. False once all that came before it has been scanned.
  bool hurry_for(const PendingOpen& open);
  void advance(Turn& turn);
  // Until `advance` is called again.
  void release_stores();

  // Whether no change can be missed any more.
  [[nodiscard]] bool is_ready() const { return is_ready_; }
  // It is watched only while no other location has a store.
  [[nodiscard]] bool is_fallback() const { return is_fallback_; }
  [[nodiscard]] bool is_dormant() const { return is_dormant_; }
  [[nodiscard]] const Path& path() const { return lookup_.location; }
  [[nodiscard]] bool uses(platform::WatchId id) const { return known_.subscriptions.contains(id); }
  [[nodiscard]] bool guards(std::uint64_t device) const { return known_.devices.contains(device); }
  [[nodiscard]] bool knows_as_no_blob(const std::string& name) const {
    return known_.names_of_no_blob.contains(name);
  }
  std::vector<platform::WatchId> take_dropped_watches() { return std::exchange(dropped_, {}); }

 private:
  // What events have named since the last scan began.
  struct Pending {
    Moment full_scan_at = kNever;
    Moment partial_scan_at = kNever;
    std::map<std::string, std::set<StorePath>> paths;  // By a store's root.
    std::set<std::string> stamps;
    bool has_new_stamp_directory = false;
  };

  [[nodiscard]] std::vector<WatchedStore*> own_stores() const;
  [[nodiscard]] bool events_are_enough() const;
  void want_full_scan(Moment at) { pending_.full_scan_at = std::min(pending_.full_scan_at, at); }
  void want_scan_of(const Subscription& subscription, const std::string& name, Moment at);
  bool handle_stamp_change(const Subscription& subscription, const std::string& name);
  void note_write(const platform::Change& change, const std::string& name);
  void start_scan_if_due(Turn& turn);
  void start_full_scan(Moment now);
  void start_partial_scan(Moment now);
  void take_full_scan(LocationScan& scan, Moment began, bool is_routine);
  void take_store(StoreScan& scan, const std::string& key, Moment began, bool is_routine);
  void take_partial_scan(LocationScan& scan, Moment began);
  void log_new_warnings(const LocationScan& scan);
  bool rescan_what_was_missed(const LocationScan& scan);
  void end_scan(bool is_complete);
  void drop_stores_but(const std::set<std::string>& keys);

  Tasks& tasks_;
  Stores& stores_;
  const stores::Lookup lookup_;
  const bool is_fallback_;

  LocationScan known_;  // The last full scan and the partial ones since, without their stores.
  std::vector<platform::WatchId> dropped_;
  RecentActivity recent_;
  Moment next_forgetting_ = kLongAgo;
  std::vector<Path> new_directories_;
  bool is_guarding_new_directories_ = false;

  Pending pending_{.full_scan_at = kLongAgo};
  // Events that came during a scan, perhaps for a watch that the scan has just set.
  std::vector<platform::Change> unclaimed_;
  Moment last_scan_ = kLongAgo;  // When the latest successful one began.
  Moment earliest_full_scan_ = kLongAgo;
  Moment earliest_partial_scan_ = kLongAgo;
  Moment next_poll_ = kNever;
  Moment next_routine_scan_ = kNever;
  bool is_hurried_ = false;
  bool is_scanning_ = false;
  std::size_t scans_ = 0;
  bool is_ready_ = false;
  bool is_dormant_ = false;
};

}  // namespace blobcheck::watch
