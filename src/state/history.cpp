#include "state/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/units.h"
#include "platform/error.h"
#include "platform/safe_path_walk.h"
#include "state/envelope.h"
#include "state/history_format.h"

namespace blobcheck::state {
namespace {

using namespace std::chrono_literals;
using platform::Directory;

constexpr const char* kHistoryDirectory = "history";
// The user may keep files in the state directory, so these names must be proof of who wrote them.
constexpr const char* kVerdictsName = "blobcheck-verdicts";
constexpr const char* kOutdatedName = "blobcheck-verdicts-outdated";
constexpr const char* kEventsName = "blobcheck-events";
constexpr std::string_view kWatchSlotPrefix = "blobcheck-watch-";
constexpr std::uint64_t kLargestHistoryFile = 256 * kMiB;
constexpr int kMostWatches = 100;

Directory make_history_directory(const Path& state_directory) {
  using platform::SafePathWalk;
  Directory state = SafePathWalk(state_directory, SafePathWalk::Missing::becomes_directory)
                        .open_directory(platform::Access::change);
  state.keep_unshared();
  return state.make_child(kHistoryDirectory, platform::Durability::cached);
}

std::optional<Directory> find_history_directory(const Path& state_directory) {
  const Path path = state_directory / kHistoryDirectory;
  if (!platform::link_info_of(path)) {
    return std::nullopt;
  }
  return platform::SafePathWalk(path).open_directory(platform::Access::read);
}

// This lock needs no room on the disk.
Directory lock_history(const Path& state_directory) {
  Directory directory = make_history_directory(state_directory);
  const auto end = std::chrono::steady_clock::now() + 2500ms;
  while (!directory.try_lock()) {
    if (std::chrono::steady_clock::now() > end) {
      throw Failure(fmt::format("another process keeps {} locked", directory.path()));
    }
    std::this_thread::sleep_for(2ms);
  }
  return directory;
}

// Nothing if the file is absent or of no use, and then `problem` says which.
template <typename Value>
std::optional<Value> load_history_file(const Directory& directory, const char* name,
                                       Value (*decode)(std::string_view), std::string& problem) {
  const auto file = directory.read(name, kLargestHistoryFile);
  try {
    return file ? std::optional(decode(*file)) : std::nullopt;
  } catch (const FormatError& error) {
    problem = fmt::format(
        "cannot use the history in {}: {}", directory.path_to(name),
        error.flaw() == Flaw::damaged ? "it is damaged" : "another version of blobcheck wrote it");
    return std::nullopt;
  }
}

Verdicts load_verdicts(const Directory& directory, std::string& problem) {
  if (auto verdicts = load_history_file(directory, kVerdictsName, decode_verdicts, problem)) {
    return std::move(*verdicts);
  }
  Verdicts outdated =
      load_history_file(directory, kOutdatedName, decode_verdicts, problem).value_or(Verdicts());
  for (LastVerdict& last : outdated.stores) {
    if (last.verdict == Verdict::clean) {
      last.verdict = Verdict::incomplete;
    }
  }
  for (CheckedPath& checked : outdated.paths) {
    checked.verdict = Verdict::incomplete;
  }
  return outdated;
}

std::vector<PastEvent> load_events(const Directory& directory, std::string& problem) {
  return load_history_file(directory, kEventsName, decode_events, problem)
      .value_or(std::vector<PastEvent>());
}

bool differs_only_in_times(const Verdicts& old, Verdicts fresh, std::int64_t seconds) {
  const auto keep_times = [&](const auto& before, auto& after) {
    for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      if (const std::int64_t age = after[i].checked - before[i].checked;
          age >= 0 && age < seconds) {
        after[i].checked = before[i].checked;
      }
    }
  };
  keep_times(old.stores, fresh.stores);
  keep_times(old.paths, fresh.paths);
  return fresh == old;
}

void save_verdicts(const Directory& directory, const Verdicts& verdicts) {
  directory.publish(kVerdictsName, encode(verdicts), platform::Durability::cached);
  directory.remove(kOutdatedName);
}

void record_verdicts(const Directory& directory, const HistoryUpdate& update,
                     std::string& problem) {
  Verdicts verdicts = load_verdicts(directory, problem);
  const Verdicts old = update.fresh_seconds > 0 ? verdicts : Verdicts();
  take(update.news, update.search, verdicts);
  if (update.fresh_seconds > 0 && problem.empty() &&
      differs_only_in_times(old, verdicts, update.fresh_seconds)) {
    return;
  }
  try {
    save_verdicts(directory, verdicts);
  } catch (const platform::Error&) {
    // A full disk must not leave "clean" standing for a damaged store, and a rename needs no room.
    const bool has_damage =
        std::ranges::any_of(update.news, [](const News& one) { return !one.damaged.empty(); });
    if (has_damage && directory.info(kVerdictsName)) {
      directory.move_over(kVerdictsName, directory, kOutdatedName);
    }
    throw;
  }
}

// Another `status` holds the lock for a moment too, and a watch holds it for good.
bool is_held_by_watch(const Directory& history, const std::string& name) {
  constexpr int kTries = 4;
  for (int i = 0; i < kTries; ++i) {
    if (const auto slot = history.child(name); !slot || slot->try_lock()) {
      return false;
    }
    std::this_thread::sleep_for(i * 1ms);
  }
  return true;
}

}  // namespace

Recorded record(const Path& state_directory, const HistoryUpdate& update) {
  try {
    // Any other news only changes a verdict that is there.
    if (std::ranges::count(update.news, News::Kind::checked, &News::kind) == 0 &&
        update.events.empty() && !platform::is_directory(state_directory / kHistoryDirectory)) {
      return {true};
    }
    const Directory directory = lock_history(state_directory);
    std::string problem;
    record_verdicts(directory, update, problem);
    // Damaged verdicts suggest that the events are too, and one warning should cover both.
    if (!update.events.empty() || !problem.empty()) {
      std::vector<PastEvent> events = load_events(directory, problem);
      append(update.events, events);
      directory.publish(kEventsName, encode(events), platform::Durability::cached);
    }
    return {true, problem.empty() ? "" : problem + ", so a new one was started"};
  } catch (const Failure& failure) {
    return {false, failure.message() + " (`blobcheck status` will not show this result)"};
  }
}

void forget_stores(const Path& state_directory, const std::vector<Path>& paths) {
  if (!find_history_directory(state_directory)) {
    return;
  }
  const Directory directory = lock_history(state_directory);
  std::string problem;
  Verdicts verdicts = load_verdicts(directory, problem);
  for (const Path& path : paths) {
    std::erase_if(verdicts.stores, [&](const LastVerdict& last) { return lies_in(last, path); });
    std::erase_if(verdicts.paths, [&](const CheckedPath& checked) {
      return StorePath::within(path, checked.path) || StorePath::within(checked.path, path);
    });
  }
  save_verdicts(directory, verdicts);
}

History read_history(const Path& state_directory) {
  History history;
  try {
    if (const auto directory = find_history_directory(state_directory)) {
      history.verdicts = load_verdicts(*directory, history.problem);
      history.has_lost_verdicts = !history.problem.empty();
      history.events = load_events(*directory, history.problem);
    }
  } catch (const Failure& failure) {
    history.has_lost_verdicts = true;
    history.problem = "cannot read the history: " + failure.message();
  }
  return history;
}

bool is_watch_running(const Path& state_directory) {
  try {
    const auto history = find_history_directory(state_directory);
    return history && std::ranges::any_of(history->list(), [&](const platform::Entry& entry) {
             return entry.name.starts_with(kWatchSlotPrefix) &&
                    is_held_by_watch(*history, entry.name);
           });
  } catch (const Failure&) {
    return false;
  }
}

// A directory can be locked by anyone who may read it, so a user can ask about the system's watch.
WatchLock::WatchLock(const Path& state_directory) {
  const Directory history = make_history_directory(state_directory);
  for (int i = 0; i < kMostWatches; ++i) {
    slot_ =
        history.make_child(fmt::format("{}{}", kWatchSlotPrefix, i), platform::Durability::cached);
    if (slot_->try_lock()) {
      return;
    }
  }
  throw Failure(fmt::format("{} watches already use {}", kMostWatches, state_directory));
}

bool WatchLock::is_visible() const {
  const auto named = platform::info_if_known(slot_->path());
  return named && named->is_same_file(slot_->info());
}

}  // namespace blobcheck::state
