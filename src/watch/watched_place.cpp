#include "watch/watched_place.h"

#include "domain/messages/watching.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;
using platform::Change;

// A file that is being written tells so all the time, and tells again when it is closed.
constexpr auto kAfterWrite = 1s;
constexpr auto kAfterChange = 5ms;
constexpr auto kBetweenPolls = 3s;
constexpr auto kBetweenRoutineLooks = 60s;
// A change of size by name is a write that no close follows.
constexpr auto kLongestUnclosed = 60s;
// New directories keep coming in a store that is being copied.
constexpr std::size_t kMostLooksUntilSteady = 4;

std::string identity_of(const stores::Store& store) {
  return fmt::format("{}\n{}\n{}", store.real_root, store.is_optional,
                     join(store.models_named(), "\n"));
}

}  // namespace

void WatchedPlace::hear(const Change& change) {
  const Moment now = Clock::now();
  if (change.kind == Change::Kind::lost) {
    have_stamps_changed_ = true;
    recent_.writes.clear();
    is_hurried_ |= tasks_.guard() != nullptr && !has_store();
    look_wanted_ = std::min(look_wanted_, now);
    return;
  }
  const auto found = look_.interests.find(change.watch);
  if (found == look_.interests.end() || change.name == kOwnDirectory) {
    return;
  }
  const Interest& interest = found->second;
  if (interest.is_in_stamps || interest.stamp_names.contains(change.name)) {
    have_stamps_changed_ = true;
    look_wanted_ = std::min(look_wanted_, now + 100ms);
  }
  if (!interest.is_in_all && !interest.names.contains(change.name)) {
    return;
  }
  const std::string& name = change.name.empty() ? interest.file_name : change.name;
  const bool is_write = change.kind == Change::Kind::written;
  recent_.last_change = now;
  look_wanted_ = std::min(look_wanted_, now + (is_write ? kAfterWrite : kAfterChange));
  if (change.kind == Change::Kind::new_directory && tasks_.guard() != nullptr) {
    if (interest.is_in_all) {
      new_directories_.push_back(interest.directory / name);
    } else {
      is_hurried_ = true;
    }
  } else if (is_write) {
    recent_.writes[name] = {LastWrite::not_closed, now};
  } else if (change.kind == Change::Kind::closed) {
    recent_.writes[name] = {LastWrite::closed, now};
    for (const auto& [key, owned] : stores_) {
      if (owned.place == this) {
        owned.store->note_closed(name);
      }
    }
  }
}

bool WatchedPlace::has_store() const {
  return std::ranges::any_of(stores_, [&](const auto& one) {
    return one.second.place == this && one.second.store->exists();
  });
}

bool WatchedPlace::hurry_for(const HeldOpen& open) {
  const bool is_due = recent_.last_look < open.since;
  is_hurried_ |= is_due && !is_looking_;
  return is_due;
}

void WatchedPlace::tend(LoopTime& time) {
  is_dormant_ = false;
  if (time.now() >= next_forgetting_) {
    next_forgetting_ = time.now() + 1s;
    std::erase_if(recent_.writes,
                  [&](const auto& one) { return time.now() - one.second.at > kLongestUnclosed; });
  }
  if (!new_directories_.empty() && !std::exchange(is_guarding_new_directories_, true)) {
    tasks_.send(
        [directories = std::exchange(new_directories_, {})](Resources& resources) {
          guard_new_directories(resources, directories);
          return true;
        },
        [this](std::optional<bool>) { is_guarding_new_directories_ = false; });
  }
  const Moment due = std::max(end_of_rest_, std::min(look_wanted_, next_routine_look_));
  if (!is_looking_ && (is_hurried_ || time.has_reached(due))) {
    start_look(time.now());
  }
  for (const auto& [key, owned] : stores_) {
    if (owned.place == this && is_steady_) {
      owned.store->tend(time, recent_);
    }
  }
}

void WatchedPlace::start_look(Moment now) {
  const bool is_routine = now >= next_routine_look_;
  // The guard must know what earlier checks found before it answers its first open.
  const bool reads_stamps = std::exchange(have_stamps_changed_, false) || is_routine ||
                            (!is_steady_ && tasks_.guard() != nullptr);
  is_looking_ = true;
  is_hurried_ = false;
  look_wanted_ = kNever;
  tasks_.send([lookup = lookup_, reads_stamps](
                  Resources& resources) { return look_at_place(resources, lookup, reads_stamps); },
              [this, now, is_routine](std::optional<Look> look) {
                is_looking_ = false;
                // The pauses grow with the store, so that looking takes a small share of one core.
                const Moment end = Clock::now();
                const auto took = end - now;
                end_of_rest_ = end + std::min<Clock::duration>(4 * took, 10s);
                if (!look) {
                  look_wanted_ = end + kBetweenPolls;
                  return;
                }
                take(std::move(*look), is_routine);
                if (look_.must_be_polled) {
                  look_wanted_ = std::min(look_wanted_, end + std::clamp<Clock::duration>(
                                                                  20 * took, kBetweenPolls, 10min));
                }
                if (is_routine || next_routine_look_ == kNever) {
                  next_routine_look_ =
                      end + std::clamp<Clock::duration>(5000 * took, kBetweenRoutineLooks, 1h);
                }
              });
}

void WatchedPlace::take(Look look, bool is_routine) {
  bool has_new_watch = false;
  for (const auto& [id, interest] : look.interests) {
    const auto earlier = look_.interests.find(id);
    has_new_watch |= earlier == look_.interests.end() || earlier->second != interest;
  }
  for (const auto& [id, interest] : look_.interests) {
    if (!look.interests.contains(id)) {
      dropped_.push_back(id);
    }
  }
  for (const Message& warning : look.warnings) {
    if (std::ranges::count(look_.warnings, warning) == 0) {
      tasks_.warn(warning);
    }
  }
  std::vector<StoreView> views = std::exchange(look.stores, {});
  look_ = std::move(look);
  recent_.last_look = look_.began;
  std::set<std::string> keys;
  for (StoreView& view : views) {
    if (const auto [key, is_first] = keys.insert(identity_of(view.store)); is_first) {
      take(std::move(view), *key, is_routine);
    }
  }
  drop_stores_but(keys);
  // What changed before a watch was set, or before we knew it for ours, has told nobody.
  if (has_new_watch) {
    have_stamps_changed_ |= is_steady_;
    look_wanted_ = kLongAgo;
    end_of_rest_ = is_steady_ ? end_of_rest_ : kLongAgo;
  }
  is_steady_ |= !has_new_watch || ++looks_ >= kMostLooksUntilSteady;
}

void WatchedPlace::take(StoreView view, const std::string& key, bool is_routine) {
  OwnedStore& owned = stores_[key];
  if (!owned.store) {
    owned.store = std::make_shared<WatchedStore>(tasks_, view.store.root);
  }
  if (owned.place == nullptr || owned.place->is_last_resort()) {
    owned.place = this;
  }
  if (owned.place != this) {
    return;
  }
  const bool did_exist = owned.store->exists();
  owned.store->take(std::move(view), look_.began, is_routine);
  if (is_steady_ && !did_exist && owned.store->exists()) {
    tasks_.tell(
        {.store = owned.store->view().store.root, .message = about_watching::Plain::store_is_here});
  }
}

void WatchedPlace::drop_stores_but(const std::set<std::string>& keys) {
  std::erase_if(stores_, [&](const auto& one) {
    const auto& [key, owned] = one;
    if (owned.place != this || keys.contains(key)) {
      return false;
    }
    if (const stores::Store& store = owned.store->view().store;
        owned.store->exists() && !store.is_optional) {
      const Finding gone{FindingKind::no_store, ".", about_watching::Plain::store_is_gone};
      tasks_.tell({Event::Kind::unverified, store.root, gone.path, std::nullopt, gone});
    }
    owned.store->abandon();
    return true;
  });
}

void WatchedPlace::let_go_of_stores() {
  is_dormant_ = true;
  drop_stores_but({});
  look_wanted_ = kLongAgo;
}

}  // namespace blobcheck::watch
