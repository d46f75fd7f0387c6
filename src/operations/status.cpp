#include "operations/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "advice/store_facts.h"
#include "base/shell.h"
#include "base/system.h"
#include "base/units.h"
#include "operations/supervisor.h"
#include "platform/file_info.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "state/history.h"
#include "stores/files/files.h"
#include "stores/huggingface/local_dir.h"

namespace blobcheck::operations {
namespace {

using Presence = StoreStatus::Presence;

// A download that has written nothing for so long is taken for abandoned.
constexpr std::int64_t kSecondsUntilAbandoned = 3600;

// Runs each piece of work on its own, so that one store that hangs hides no other.
template <typename Item, typename Work>
auto for_each_in_time(Supervisor& supervisor, const std::vector<Item>& items, const Work& work) {
  using Result = decltype(work(items.front()));
  std::vector<Pending<Result>> started;
  for (const Item& item : items) {
    started.push_back(supervisor.start([work, item] { return work(item); }));
    supervisor.wait_for_turn(started.back().done, Supervisor::Clock::now());
  }
  std::vector<std::optional<Result>> results;
  results.reserve(started.size());
  for (Pending<Result>& one : started) {
    results.push_back(supervisor.wait(one.done) ? std::optional(one.take()) : std::nullopt);
  }
  return results;
}

struct StateAsRead {
  state::History history;
  bool is_watched = false;
  Path real_path;
};

// The later of two verdicts stands, but one that vouches for nothing hides no damage.
bool replaces(const LastVerdict& one, const LastVerdict& other) {
  if (one.verdict != other.verdict && one.verdict != Verdict::clean &&
      other.verdict != Verdict::clean) {
    return one.verdict == Verdict::damaged;
  }
  if (one.checked == other.checked) {
    return one.verdict != Verdict::clean;
  }
  return one.checked > other.checked;
}

void add_history(state::History history, bool is_of_service, Status& status) {
  std::map<Path, std::size_t> index_of;
  for (std::size_t i = 0; i < status.stores.size(); ++i) {
    index_of.emplace(status.stores[i].last.real_path, i);
  }
  for (LastVerdict& last : history.verdicts.stores) {
    const auto known = index_of.find(last.real_path);
    if (known == index_of.end()) {
      status.stores.push_back({.last = std::move(last), .is_of_service = is_of_service});
    } else if (replaces(last, status.stores[known->second].last)) {
      status.stores[known->second] = {.last = std::move(last), .is_of_service = is_of_service};
    }
  }
  std::ranges::move(history.events, std::back_inserter(status.events));
  if (!history.problem.empty()) {
    status.warnings.push_back(history.problem + "; the next check starts a new one");
  }
  if (history.has_lost_verdicts) {
    status.verdict = Verdict::incomplete;
  }
}

// Returns the paths that runs have covered.
std::vector<CheckedPath> read_histories(Supervisor& supervisor,
                                        const std::vector<Path>& directories,
                                        bool is_last_of_service, Status& status) {
  auto all = for_each_in_time(supervisor, directories, [](const Path& directory) {
    return StateAsRead{state::read_history(directory), state::is_watch_running(directory),
                       platform::resolved_path(directory)};
  });
  std::vector<CheckedPath> covered;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool is_of_service = is_last_of_service && i + 1 == all.size();
    if (!all[i]) {
      status.verdict = Verdict::incomplete;
      status.warnings.push_back(
          fmt::format("cannot read the history: {} does not answer", directories[i]));
    } else if (i == 0 || !all[0] || all[0]->real_path != all[i]->real_path) {
      status.is_watch_running |= all[i]->is_watched;
      status.is_service_running |= all[i]->is_watched && is_of_service;
      std::ranges::copy(all[i]->history.verdicts.paths, std::back_inserter(covered));
      add_history(std::move(all[i]->history), is_of_service, status);
    }
  }
  std::ranges::stable_sort(status.events, {}, &PastEvent::time);
  return covered;
}

// Returns the files that nothing has written to lately.
std::vector<std::string> measure_spare(const Path& root, const SpareFiles& spare, Amount& amount) {
  const std::int64_t recent_ns =
      platform::nanoseconds_since_1970() - kSecondsUntilAbandoned * kNanosPerSecond;
  std::vector<std::string> idle;
  amount = spare.others;
  for (const StorePath& path : spare.listed) {
    if (const auto file = platform::info_if_known(path.under(root))) {
      amount.add(file->size());
      if (file->identity.mtime_ns < recent_ns) {
        idle.push_back(path.under(root).string());
      }
    }
  }
  return idle;
}

bool is_still_there(const LastVerdict& last) {
  if (platform::is_absent(last.real_path)) {
    return false;
  }
  // What is no store matters only for as long as a damaged file lies in it.
  return (!last.is_gone && last.coverage != Coverage::named_files) ||
         !std::ranges::all_of(last.damaged, [&](const std::string& path) {
           return platform::is_absent(StorePath::parse_or_top(path).under(last.real_path));
         });
}

// What may have changed since the last run, and is quick to see.
StoreStatus look_at_store(StoreStatus store) {
  const LastVerdict& last = store.last;
  const Holdings& holdings = last.holdings;
  if (!is_still_there(last)) {
    store.presence = Presence::absent;
    return store;
  }
  try {
    store.quarantine.amount = advice::measure_quarantine(last.path, last.own_parents);
    const auto is_deleted = [&](const StorePath& parent) {
      return platform::is_absent(protection_in(parent).under(last.path));
    };
    if (!last.own_parents.empty() && std::ranges::all_of(last.own_parents, is_deleted)) {
      store.protected_bytes = std::min(holdings.bytes, holdings.protected_elsewhere.value_or(0));
    }
  } catch (const Failure&) {
    store.presence = Presence::unreadable;
  }
  store.lacks_plain_file =
      !last.damaged.empty() &&
      (last.kind == stores::files::kKind ||
       stores::huggingface::may_have_sealed_files(last.path, {})) &&
      std::ranges::any_of(last.damaged, [&](const std::string& path) {
        return platform::is_absent(StorePath::parse_or_top(path).under(last.path));
      });
  measure_spare(last.path, holdings.orphans, store.orphans.amount);
  const auto abandoned = measure_spare(last.path, holdings.partials, store.partials.amount);
  if (!abandoned.empty()) {
    store.partials.step.command = command_to_remove(abandoned);
  }
  return store;
}

// Marks the stores that a configured path stands for, and adds the path if they are not all of it.
void add_configured(const Path& path, const std::optional<Path>& real_path,
                    const std::vector<CheckedPath>& covered, std::vector<StoreStatus>& stores) {
  const Path& real = real_path ? *real_path : path;
  const auto holds_path = [&](const Path& outer) {
    return StorePath::within(outer, path) || StorePath::within(outer, real);
  };
  std::vector<StoreStatus*> inside;
  bool is_in_store = false;
  for (StoreStatus& store : stores) {
    const LastVerdict& last = store.last;
    const bool is_inside = state::lies_in(last, path) || state::lies_in(last, real);
    const bool is_itself = last.path == path || last.real_path == real;
    if (is_itself) {
      store.is_configured = is_in_store = true;
    } else if (is_inside) {
      inside.push_back(&store);
    }
  }
  // If some are there, the others were deleted. If none is, their drive may be unplugged.
  const bool has_present = std::ranges::any_of(
      inside, [](const StoreStatus* store) { return store->presence != Presence::absent; });
  for (StoreStatus* const store : inside) {
    store->is_configured |= store->presence != Presence::absent || !(has_present || is_in_store);
  }
  const CheckedPath* latest = nullptr;
  for (const CheckedPath& checked : covered) {
    const bool counts = checked.path == path || checked.path == real ||
                        (!inside.empty() && holds_path(checked.path));
    if (counts && (latest == nullptr || checked.checked > latest->checked)) {
      latest = &checked;
    }
  }
  if (is_in_store || (latest != nullptr && !inside.empty())) {
    return;
  }
  StoreStatus entry{.last = {.path = path, .real_path = real}, .is_configured = true};
  if (latest != nullptr) {
    entry.last.verdict = latest->verdict;
    entry.last.checked = latest->checked;
  }
  entry.presence = real_path ? Presence::present : Presence::absent;
  stores.push_back(std::move(entry));
}

void add_steps(StoreStatus& store, const StatusRequest& request) {
  const auto command = [&](std::vector<std::string> words, bool repeats_options) {
    words.insert(words.begin(), "blobcheck");
    if (store.is_of_service && !kIsWindows) {
      words.insert(words.begin(), "sudo");
    }
    words.push_back(store.last.path.string());
    if (repeats_options) {
      std::ranges::copy(request.repeated_options, std::back_inserter(words));
    }
    return words;
  };
  const bool is_there = store.presence != Presence::absent && store.presence != Presence::silent;
  if (is_there && store.lacks_plain_file) {
    // A repair would bring it back. The check's advice has both ways.
    store.next_step = {Step::Purpose::recheck, command({"check", "--quick"}, true)};
  } else if (is_there && store.last.verdict == Verdict::damaged) {
    store.next_step = {Step::Purpose::repair, command({"repair"}, true)};
  } else if (is_there && store.last.verdict == Verdict::incomplete) {
    store.next_step = {Step::Purpose::recheck, command({"check"}, true)};
  }
  store.quarantine.step = {Step::Purpose::tidy, command({"quarantine", "purge"}, false)};
  store.partials.step.purpose = store.orphans.step.purpose = Step::Purpose::tidy;
  if (store.partials.step.command.empty()) {
    store.partials.step.note = "written to within the last hour, so they may still be in use";
  }
  // A pull may have put an orphan to use since the last check, so no command here deletes one.
  if (!store.last.holdings.is_pruned) {
    store.orphans.step.note = "delete those that a new check lists as orphan:";
    store.orphans.step.command = command({"check", "--quick", "--format", "json"}, true);
  } else if (store.is_of_service && kIsLinux) {
    store.orphans.step.command = {"sudo", "systemctl", "restart", "ollama.service"};
  } else {
    store.orphans.step.note = "restart Ollama, which deletes them as it starts";
  }
}

int rank_in_status(const StoreStatus& store) {
  if (store.last.verdict == Verdict::clean) {
    return store.presence == Presence::present ? 3 : 2;
  }
  return store.last.verdict == Verdict::damaged ? 0 : 1;
}

}  // namespace

Status status(const Runtime& runtime, const StatusRequest& request) {
  Status result{.now = platform::nanoseconds_since_1970() / kNanosPerSecond};
  Supervisor supervisor(runtime, {.deadline = std::chrono::seconds(1)});
  std::vector<Path> directories;
  for (const auto& directory : {runtime.parts().state_directory, request.state_of_service}) {
    if (directory) {
      directories.push_back(*directory);
    }
  }
  const std::vector<CheckedPath> covered =
      read_histories(supervisor, directories, request.state_of_service.has_value(), result);

  for (StoreStatus& store : result.stores) {
    const Holdings& holdings = store.last.holdings;
    store.protected_bytes =
        std::min(holdings.bytes,
                 std::max(holdings.protected_bytes, holdings.protected_elsewhere.value_or(0)));
  }
  const auto real_paths = for_each_in_time(supervisor, request.configured, [](const Path& path) {
    return platform::is_absent(path) ? std::nullopt : std::optional(platform::resolved_path(path));
  });
  auto seen = for_each_in_time(supervisor, result.stores, &look_at_store);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (seen[i]) {
      result.stores[i] = std::move(*seen[i]);
    } else {
      result.stores[i].presence = Presence::silent;
    }
  }
  for (std::size_t i = 0; i < real_paths.size(); ++i) {
    add_configured(request.configured[i], real_paths[i].value_or(std::nullopt), covered,
                   result.stores);
  }

  std::erase_if(result.stores, [&](const StoreStatus& store) {
    const bool is_gone = store.presence == Presence::absent && !store.is_configured;
    if (is_gone && store.last.coverage != Coverage::named_files) {
      result.gone.push_back(store.last.path);
    }
    return is_gone;
  });
  for (StoreStatus& store : result.stores) {
    add_steps(store, request);
    if (store.last.verdict != Verdict::clean && result.verdict != Verdict::damaged) {
      result.verdict = store.last.verdict;
    }
  }
  std::ranges::sort(result.stores, [](const StoreStatus& a, const StoreStatus& b) {
    const int order = rank_in_status(a) - rank_in_status(b);
    return order != 0 ? order < 0 : a.last.path.native() < b.last.path.native();
  });
  return result;
}

}  // namespace blobcheck::operations
