#include "watch/watched_location.h"

#include "base/text.h"

namespace blobcheck::watch {
namespace {

using platform::Change;

constexpr std::size_t kMostUnclaimedChanges = 20'000;
constexpr const char* kStoreIsGone =
    "the store is gone: it was removed, moved or unmounted. It will be checked again when it comes "
    "back";

std::string identity_of(const stores::Store& store) {
  return fmt::format("{}\n{}\n{}\n{}", store.real_root, store.is_optional, store.named_list,
                     join(store.models_named(), "\n"));
}

}  // namespace

std::vector<WatchedStore*> WatchedLocation::own_stores() const {
  std::vector<WatchedStore*> own;
  for (const auto& [key, owned] : stores_) {
    if (owned.location == this) {
      own.push_back(owned.store.get());
    }
  }
  return own;
}

void WatchedLocation::handle(const Change& change) {
  const Moment now = tasks_.now();
  if (change.kind == Change::Kind::lost) {
    recent_.writes.clear();
    is_hurried_ |=
        tasks_.guard() != nullptr && std::ranges::none_of(own_stores(), &WatchedStore::exists);
    want_full_scan(now);
    return;
  }
  if (change.name == kOwnDirectory) {
    return;
  }
  static const Subscription kNone;
  const auto found = known_.subscriptions.find(change.watch);
  const Subscription& subscription = found == known_.subscriptions.end() ? kNone : found->second;
  const bool is_of_stamps = handle_stamp_change(subscription, change.name);
  const bool is_in_store = !subscription.path.empty();
  const bool is_on_the_way = subscription.names.contains(change.name) ||
                             (change.name.empty() && !subscription.names.empty());
  if (!is_in_store && !is_on_the_way) {
    if (is_scanning_ && !is_of_stamps && unclaimed_.size() < kMostUnclaimedChanges) {
      unclaimed_.push_back(change);
    }
    return;
  }

  recent_.last_change = now;
  // An event for a watched directory itself means that it is gone or has other permissions.
  if (is_on_the_way || change.name.empty()) {
    want_full_scan(now + policy::delay_after(change.kind));
  } else {
    want_scan_of(subscription, change.name, now + policy::delay_after(change.kind));
  }
  if (change.kind != Change::Kind::new_directory) {
    note_write(change, change.name.empty() ? subscription.path.filename().string() : change.name);
  } else if (tasks_.guard() != nullptr && is_in_store) {
    new_directories_.push_back(subscription.path / change.name);
  } else if (tasks_.guard() != nullptr) {
    is_hurried_ = true;
  }
}

bool WatchedLocation::handle_stamp_change(const Subscription& subscription,
                                          const std::string& name) {
  if (subscription.stamp_names.contains(name) ||
      (subscription.is_of_stamps && pending_.stamps.size() >= policy::kMostChangedPaths)) {
    pending_.has_new_stamp_directory = true;
  } else if (subscription.is_of_stamps) {
    pending_.stamps.insert(name);
  } else {
    return false;
  }
  pending_.partial_scan_at =
      std::min(pending_.partial_scan_at, tasks_.now() + policy::kDelayAfterStampChange);
  return true;
}

void WatchedLocation::note_write(const Change& change, const std::string& name) {
  if (change.kind == Change::Kind::written) {
    recent_.writes[name] = {LastWrite::not_closed, tasks_.now()};
  } else if (change.kind == Change::Kind::closed) {
    recent_.writes[name] = {LastWrite::closed, tasks_.now()};
    for (WatchedStore* const store : own_stores()) {
      store->note_closed(name);
    }
  }
}

// With no name, of the subscription's directory itself.
void WatchedLocation::want_scan_of(const Subscription& subscription, const std::string& name,
                                   Moment at) {
  const auto path = StorePath::within(subscription.root,
                                      name.empty() ? subscription.path : subscription.path / name);
  std::set<StorePath>& paths = pending_.paths[subscription.root.string()];
  if (!path || subscription.needs_full_scan || paths.size() >= policy::kMostChangedPaths) {
    want_full_scan(at);
    return;
  }
  paths.insert(*path);
  pending_.partial_scan_at = std::min(pending_.partial_scan_at, at);
}

// Whether a partial scan of what the events named gives all that a full one would.
bool WatchedLocation::events_are_enough() const {
  const std::vector<WatchedStore*> own = own_stores();
  return is_ready_ && !known_.must_be_polled && !own.empty() &&
         std::ranges::all_of(own, [&](const WatchedStore* store) {
           return can_scan_parts(store->store(), tasks_.options());
         });
}

bool WatchedLocation::hurry_for(const PendingOpen& open) {
  const bool is_idle = !is_scanning_ && pending_.full_scan_at == kNever && pending_.paths.empty();
  if (last_scan_ >= open.received_at || (is_idle && events_are_enough())) {
    return false;
  }
  if (!is_scanning_) {
    is_hurried_ = true;
    if (!events_are_enough()) {
      want_full_scan(kLongAgo);
    }
  }
  return true;
}

void WatchedLocation::advance(Turn& turn) {
  is_dormant_ = false;
  if (turn.now() >= next_forgetting_) {
    next_forgetting_ = turn.now() + std::chrono::seconds(1);
    std::erase_if(recent_.writes, [&](const auto& one) {
      return turn.now() - one.second.at > policy::kLongestUnclosedWrite;
    });
  }
  if (!new_directories_.empty() && !std::exchange(is_guarding_new_directories_, true)) {
    tasks_.start(
        [directories = std::exchange(new_directories_, {})](Resources& resources) {
          guard_new_directories(resources, directories);
          return true;
        },
        [this](const bool* /*is_done*/) { is_guarding_new_directories_ = false; });
  }
  for (WatchedStore* const store : is_ready_ ? own_stores() : std::vector<WatchedStore*>()) {
    store->advance(turn, recent_);
    if (!is_scanning_ && store->wants_full_scan()) {
      want_full_scan(turn.now());
    }
  }
  if (!is_scanning_) {
    start_scan_if_due(turn);
  }
}

void WatchedLocation::start_scan_if_due(Turn& turn) {
  const Moment wanted = std::min({pending_.full_scan_at, next_poll_, next_routine_scan_});
  const bool is_full_scan_pending = pending_.full_scan_at != kNever;
  if ((is_hurried_ && is_full_scan_pending) ||
      turn.has_reached(std::max(wanted, earliest_full_scan_))) {
    start_full_scan(turn.now());
  } else if (!is_full_scan_pending &&
             (is_hurried_ ||
              turn.has_reached(std::max(pending_.partial_scan_at, earliest_partial_scan_)))) {
    start_partial_scan(turn.now());
    if (!is_scanning_) {
      start_scan_if_due(turn);
    }
  }
}

void WatchedLocation::start_full_scan(Moment now) {
  const bool is_routine = now >= next_routine_scan_;
  is_scanning_ = true;
  is_hurried_ = false;
  pending_ = {};
  next_poll_ = kNever;
  tasks_.start(
      [lookup = lookup_, recent = recent_, records = known_.records](Resources& resources) {
        return scan_location(resources, lookup, recent, records);
      },
      [this, now, is_routine](LocationScan* scan) {
        const Moment end = tasks_.now();
        const Duration took = end - now;
        earliest_full_scan_ = end + policy::pause_after_scan(took);
        if (scan == nullptr) {
          earliest_full_scan_ = end + policy::time_between_polls(took);
          want_full_scan(end);
          end_scan(false);
          return;
        }
        if (scan->must_be_polled) {
          next_poll_ = end + policy::time_between_polls(took);
        }
        if (scan->saw_writing) {
          next_poll_ = std::min(next_poll_, end + policy::kQuietTime);
        }
        if (is_routine || next_routine_scan_ == kNever) {
          next_routine_scan_ = end + policy::time_between_routine_scans(took);
        }
        take_full_scan(*scan, now, is_routine);
      });
}

// It asks for a full scan instead if a changed path is in no store that can be read in parts.
void WatchedLocation::start_partial_scan(Moment now) {
  Pending pending = std::exchange(pending_, {});
  std::vector<StoreChanges> changes;
  for (const WatchedStore* const store : own_stores()) {
    StoreChanges& one = changes.emplace_back(
        StoreChanges{store->store(), {}, pending.stamps, pending.has_new_stamp_directory});
    if (can_scan_parts(one.store, tasks_.options())) {
      if (auto named = pending.paths.extract(one.store.root.string())) {
        one.paths = std::move(named.mapped());
      }
    }
  }
  if (!pending.paths.empty()) {
    want_full_scan(now);
    return;
  }
  is_scanning_ = true;
  is_hurried_ = false;
  tasks_.start([changes = std::move(changes), recent = recent_](
                   Resources& resources) { return scan_changes(resources, changes, recent); },
               [this, now](LocationScan* scan) {
                 const Moment end = tasks_.now();
                 earliest_partial_scan_ = end + policy::pause_after_scan(end - now);
                 if (scan != nullptr && !scan->needs_full_scan && !scan->saw_writing &&
                     (!scan->must_be_polled || known_.must_be_polled)) {
                   take_partial_scan(*scan, now);
                 } else {
                   want_full_scan(end);
                   end_scan(false);
                 }
               });
}

void WatchedLocation::log_new_warnings(const LocationScan& scan) {
  for (const std::string& warning : scan.warnings) {
    if (std::ranges::count(known_.warnings, warning) == 0) {
      tasks_.warn(warning);
    }
  }
}

// True if there is any such directory.
bool WatchedLocation::rescan_what_was_missed(const LocationScan& scan) {
  bool has_missed = false;
  for (const platform::WatchId id : scan.changed_meanwhile) {
    const auto earlier = known_.subscriptions.find(id);
    if (earlier == known_.subscriptions.end() || earlier->second.path.empty()) {
      want_scan_of(scan.subscriptions.at(id), {}, kLongAgo);
      has_missed = true;
    }
  }
  return has_missed;
}

void WatchedLocation::take_full_scan(LocationScan& scan, Moment began, bool is_routine) {
  const bool has_missed = rescan_what_was_missed(scan);
  for (const auto& [id, subscription] : known_.subscriptions) {
    if (!scan.subscriptions.contains(id)) {
      dropped_.push_back(id);
    }
  }
  log_new_warnings(scan);
  std::vector<StoreScan> found = std::exchange(scan.stores, {});
  known_ = std::move(scan);
  last_scan_ = recent_.last_full_scan = began;
  std::set<std::string> keys;
  for (StoreScan& one : found) {
    if (const auto [key, is_first] = keys.insert(identity_of(one.store)); is_first) {
      take_store(one, *key, began, is_routine);
    }
  }
  drop_stores_but(keys);
  if (!is_ready_) {
    earliest_full_scan_ = kLongAgo;
  }
  ++scans_;
  end_scan(!has_missed);
}

void WatchedLocation::take_store(StoreScan& scan, const std::string& key, Moment began,
                                 bool is_routine) {
  OwnedStore& owned = stores_[key];
  if (!owned.store) {
    owned.store = std::make_shared<WatchedStore>(tasks_, scan.store.root);
  }
  if (owned.location == nullptr || owned.location->is_fallback()) {
    owned.location = this;
  }
  if (owned.location != this) {
    return;
  }
  const bool did_exist = owned.store->exists();
  owned.has_existed |= did_exist;
  for (Finding& finding : scan.inventory.findings) {
    if (owned.has_existed && scan.inventory.kind.empty() && finding.kind == FindingKind::no_store) {
      finding.message = kStoreIsGone;
    }
  }
  owned.store->take_full_scan(scan, began, is_routine);
  if (is_ready_ && !did_exist && owned.store->exists()) {
    tasks_.emit(
        {.store = scan.store.root, .message = "the store is there now, and is being checked"});
  }
}

void WatchedLocation::take_partial_scan(LocationScan& scan, Moment began) {
  const bool has_missed = rescan_what_was_missed(scan);
  for (const auto& [id, subscription] : scan.subscriptions) {
    known_.subscriptions[id].add(subscription);
  }
  known_.devices.merge(scan.devices);
  if (!known_.must_be_polled) {
    log_new_warnings(scan);
  }
  bool is_settled = true;
  for (StoreScan& one : scan.stores) {
    for (const Blob& blob : one.inventory.blobs) {
      known_.names_of_no_blob.erase(blob.path.name());
    }
    const auto owned = stores_.find(identity_of(one.store));
    is_settled &= owned != stores_.end() && owned->second.location == this &&
                  owned->second.store->take_partial_scan(one, began);
  }
  if (!is_settled) {
    want_full_scan(tasks_.now());
  } else if (events_are_enough()) {
    last_scan_ = began;
  }
  ++scans_;
  end_scan(is_settled && !has_missed);
}

void WatchedLocation::end_scan(bool is_complete) {
  is_scanning_ = false;
  is_ready_ |= is_complete || scans_ >= policy::kMostScansUntilReady;
  if (unclaimed_.size() == kMostUnclaimedChanges) {
    want_full_scan(tasks_.now());
  }
  for (const Change& change : std::exchange(unclaimed_, {})) {
    handle(change);
  }
}

void WatchedLocation::drop_stores_but(const std::set<std::string>& keys) {
  std::erase_if(stores_, [&](const auto& one) {
    const auto& [key, owned] = one;
    if (owned.location != this || keys.contains(key)) {
      return false;
    }
    if (const stores::Store& store = owned.store->store();
        owned.store->exists() && !store.is_optional) {
      const Finding gone{FindingKind::no_store, ".", kStoreIsGone};
      tasks_.emit({Event::Kind::unverified, store.root, gone.path, std::nullopt, gone});
    }
    owned.store->abandon();
    return true;
  });
}

void WatchedLocation::release_stores() {
  is_dormant_ = true;
  drop_stores_but({});
  pending_ = {.full_scan_at = kLongAgo};
}

}  // namespace blobcheck::watch
