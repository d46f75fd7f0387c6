#include "state/verdicts.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/units.h"

// A verdict is of a whole store, and many runs see only a part. So the history remembers which
// files were damaged, and a store stays damaged until a run has vouched for each of them. Only a
// run over all of it makes it clean.

namespace blobcheck::state {
namespace {

constexpr std::size_t kMostStoresKept = 2000;
constexpr std::size_t kMostPathsKept = 200;
constexpr std::size_t kMostEventsKept = 1000;
constexpr std::size_t kMostDamageListed = 100;
constexpr std::size_t kMostUnsureListed = 10'000;
constexpr const char* kAnyPath = ".";

void limit(std::vector<std::string>& paths, std::size_t most) {
  sort_unique(paths);
  if (paths.size() > most) {
    paths.resize(most - 1);
    paths.emplace_back(kAnyPath);
    sort_unique(paths);
  }
}

bool leaves_unjudged(const Finding& finding) {
  return finding.kind == FindingKind::not_reached || finding.kind == FindingKind::unreadable ||
         finding.kind == FindingKind::unstable || finding.kind == FindingKind::no_store;
}

bool vouches_for(const News& news, const std::string& path, const LastVerdict& last) {
  if (std::ranges::binary_search(news.intact, path)) {
    return true;
  }
  // A long run may have read the file before another found it damaged. A time after the run's end
  // only shows that the clock was set back.
  const bool is_older =
      news.facts.began_ns < last.damage_seen_ns && last.damage_seen_ns <= news.time_ns;
  if (news.kind != News::Kind::checked || news.facts.coverage != Coverage::whole || is_older) {
    return false;
  }
  return std::ranges::none_of(news.unsure, [&](const std::string& unsure) {
    return path == kAnyPath || unsure == kAnyPath || path == unsure ||
           (path.starts_with(unsure) && path[unsure.size()] == '/');
  });
}

void take_holdings(const Holdings& fresh, Holdings& kept) {
  const auto elsewhere = kept.protected_elsewhere;
  kept = fresh;
  if (!kept.protected_elsewhere) {
    kept.protected_elsewhere = elsewhere;
  }
}

void take_news(const News& news, LastVerdict& last) {
  const Verdict before = last.verdict;
  const bool is_whole = news.kind != News::Kind::event && news.facts.coverage == Coverage::whole;
  std::erase_if(last.damaged,
                [&](const std::string& path) { return vouches_for(news, path, last); });
  if (!news.damaged.empty()) {
    last.damaged.insert(last.damaged.end(), news.damaged.begin(), news.damaged.end());
    limit(last.damaged, kMostDamageListed);
    last.damage_seen_ns = news.time_ns;
  }
  if (!last.damaged.empty()) {
    last.verdict = Verdict::damaged;
  } else if (is_whole) {
    last.verdict = news.verdict;
  } else if (before == Verdict::damaged || news.verdict == Verdict::incomplete) {
    last.verdict = Verdict::incomplete;
  }
  const bool is_its_verdict = is_whole && news.verdict == last.verdict;
  if (is_its_verdict || !news.damaged.empty() || last.verdict != before || last.checked == 0) {
    last.checked = news.time_ns / kNanosPerSecond;
  }
  if (news.kind != News::Kind::checked) {
    return;
  }
  last.path = news.path;
  last.is_gone = false;
  if (news.facts.coverage <= last.coverage) {
    last.coverage = news.facts.coverage;
    last.kind = news.store_kind;
  }
  if (news.facts.holdings) {
    take_holdings(*news.facts.holdings, last.holdings);
    last.own_parents.clear();
  }
  std::ranges::copy(news.facts.own_parents, std::back_inserter(last.own_parents));
  sort_unique(last.own_parents);
}

// Such news has only the path that the run was given, and a mistyped one must leave no trace.
void take_news_of_path(const News& news, Verdicts& verdicts) {
  const auto covered = std::ranges::find(verdicts.paths, news.path, &CheckedPath::path);
  const bool was_covered = covered != verdicts.paths.end();
  if (was_covered && news.kind != News::Kind::event) {
    covered->verdict = Verdict::incomplete;
  }
  for (LastVerdict& last : verdicts.stores) {
    const bool is_itself = last.path == news.path || last.real_path == news.path;
    if (is_itself || (was_covered && news.kind != News::Kind::event && lies_in(last, news.path))) {
      take_news(news, last);
      last.is_gone |= is_itself && news.kind == News::Kind::no_store;
    }
  }
}

std::vector<CheckedPath> checked_paths(const std::vector<Path>& given,
                                       const std::vector<News>& news) {
  std::unordered_map<std::string, const News*> by_path;
  for (const News& one : news) {
    by_path.emplace(one.path.string(), &one);
  }
  std::vector<Path> others;
  std::ranges::copy_if(given, std::back_inserter(others),
                       [&](const Path& path) { return !by_path.contains(path.string()); });
  std::vector<CheckedPath> paths;
  // So many come from a shell's pattern, and would push out those that were configured.
  if (others.size() > kMostPathsKept / 2) {
    return paths;
  }
  for (const Path& path : others) {
    CheckedPath checked{path, Verdict::clean};
    for (const News& one : news) {
      if (StorePath::within(path, one.path) || StorePath::within(one.path, path)) {
        checked.checked = one.time_ns / kNanosPerSecond;
        if (one.verdict != Verdict::clean) {
          checked.verdict = Verdict::incomplete;  // The store's own verdict has any damage.
        }
      }
    }
    if (checked.checked != 0) {
      paths.push_back(std::move(checked));
    }
  }
  return paths;
}

// Whether the path or a directory above it is wanted. No search enters a hidden one on its way
// down.
template <typename Wanted>
bool has_visible_ancestor(Path path, const Wanted& is_wanted) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (is_wanted(path.string())) {
      return true;
    }
    if (path.filename().string().starts_with('.')) {
      return false;
    }
  }
  return false;
}

// A directory that was a store by itself may now be empty, or have been checked as a part of the
// one above. No run would ever renew its verdict.
void retire_those_not_found(const Search& search, Verdicts& verdicts) {
  const auto was_searched = [&](const std::string& path) { return search.searched.contains(path); };
  const auto is_not_found = [&](const LastVerdict& last) {
    return !search.searched.empty() && !search.found.contains(last.real_path.string()) &&
           has_visible_ancestor(last.path, was_searched);
  };
  for (LastVerdict& last : verdicts.stores) {
    last.is_gone |= is_not_found(last);
  }
  std::erase_if(verdicts.stores, [&](const LastVerdict& last) {
    const auto covers_it = [&](const std::string& root) {
      const auto store = search.found.find(root);
      return store != search.found.end() && store->second == last.kind;
    };
    return last.is_gone && is_not_found(last) &&
           (last.damaged.empty() || has_visible_ancestor(last.real_path, covers_it));
  });
}

void drop_surplus(Verdicts& verdicts) {
  // A file that was named once and is intact says nothing of the directory that it lies in.
  std::erase_if(verdicts.stores, [](const LastVerdict& last) {
    return last.coverage == Coverage::named_files && last.damaged.empty();
  });
  if (verdicts.stores.size() > kMostStoresKept) {
    std::ranges::stable_sort(verdicts.stores, std::greater(), [](const LastVerdict& last) {
      return std::pair(last.verdict == Verdict::damaged, last.checked);
    });
    verdicts.stores.resize(kMostStoresKept);
  }
  if (verdicts.paths.size() > kMostPathsKept) {
    std::ranges::stable_sort(verdicts.paths, std::greater(), &CheckedPath::checked);
    verdicts.paths.resize(kMostPathsKept);
  }
}

}  // namespace

News news_of(const StoreReport& report, std::int64_t now_ns) {
  News news{.path = report.path,
            .store_kind = report.kind,
            .verdict = report.verdict(),
            .time_ns = now_ns,
            .facts = report.facts ? *report.facts : StoreFacts{.real_root = report.path}};
  if (report.kind.empty()) {
    const bool is_absent =
        std::ranges::count(report.findings, FindingKind::no_store, &Finding::kind) > 0;
    news.kind = is_absent ? News::Kind::no_store : News::Kind::unchecked;
    news.verdict = Verdict::incomplete;
    return news;
  }
  for (const StorePath& path : std::exchange(news.facts.intact, {})) {
    news.intact.push_back(path.text());
  }
  for (const Finding& finding : report.findings) {
    if (finding.is_open(Severity::damage)) {
      news.damaged.push_back(finding.path);
    } else if (finding.repaired || finding.kind == FindingKind::no_digest) {
      news.intact.push_back(finding.path);
    } else if (leaves_unjudged(finding)) {
      news.unsure.push_back(finding.path);
    }
  }
  limit(news.damaged, kMostDamageListed);
  limit(news.unsure, kMostUnsureListed);
  std::erase(news.intact, kAnyPath);
  sort_unique(news.intact);
  return news;
}

std::optional<News> news_of(const Event& event, std::int64_t now_ns) {
  News news{
      .kind = News::Kind::event, .path = event.store, .verdict = Verdict::clean, .time_ns = now_ns};
  if (event.kind == Event::Kind::damaged) {
    news.damaged = {event.path};
  } else if (event.kind == Event::Kind::repaired) {
    news.intact = {event.path};
  } else {
    return std::nullopt;
  }
  return news;
}

Search search_of(const std::vector<Path>& given, const std::vector<News>& news) {
  Search search{checked_paths(given, news)};
  const auto is_settled = [](const News& one) {
    return one.kind == News::Kind::checked && one.facts.coverage == Coverage::whole &&
           one.unsure.empty();
  };
  if (std::ranges::all_of(news, is_settled)) {
    for (const Path& path : given) {
      search.searched.insert(path.string());
    }
    for (const News& one : news) {
      search.found.emplace(one.facts.real_root.string(), one.store_kind);
    }
  }
  return search;
}

void take(const std::vector<News>& news, const Search& search, Verdicts& verdicts) {
  std::unordered_map<std::string, std::size_t> index_of;
  for (std::size_t i = 0; i < verdicts.stores.size(); ++i) {
    index_of.emplace(verdicts.stores[i].real_path.string(), i);
  }
  for (const News& one : news) {
    if (one.kind != News::Kind::checked) {
      take_news_of_path(one, verdicts);
      continue;
    }
    const auto [known, is_new] =
        index_of.try_emplace(one.facts.real_root.string(), verdicts.stores.size());
    if (is_new) {
      verdicts.stores.push_back({.real_path = one.facts.real_root, .coverage = one.facts.coverage});
    }
    take_news(one, verdicts.stores[known->second]);
  }
  for (const CheckedPath& checked : search.paths) {
    const auto known = std::ranges::find(verdicts.paths, checked.path, &CheckedPath::path);
    (known == verdicts.paths.end() ? verdicts.paths.emplace_back() : *known) = checked;
  }
  retire_those_not_found(search, verdicts);
  drop_surplus(verdicts);
}

std::optional<PastEvent> past_event_of(const Event& event) {
  using Kind = Event::Kind;
  if (event.kind != Kind::damaged && event.kind != Kind::repaired &&
      event.kind != Kind::quarantined && event.kind != Kind::refused) {
    return std::nullopt;
  }
  return PastEvent{.kind = event.kind,
                   .time = event.time,
                   .store = event.store.string(),
                   .path = event.path,
                   .digest = event.digest ? event.digest->text() : "",
                   .models = event.finding ? some_of(event.finding->models, 3) : ""};
}

std::vector<PastEvent> events_in(const StoreReport& report, std::int64_t time) {
  std::vector<PastEvent> events;
  for (const Finding& finding : report.findings) {
    const auto add = [&](Event::Kind kind) {
      events.push_back({kind, time, report.path, finding.path,
                        finding.digest ? finding.digest->text() : "", some_of(finding.models, 3)});
    };
    if (events.size() >= kMostEventsKept) {
      break;
    }
    if (finding.severity() == Severity::damage) {
      add(Event::Kind::damaged);
    }
    if (finding.repaired) {
      add(Event::Kind::repaired);
    } else if (finding.quarantined_to && finding.kind != FindingKind::missing) {
      add(Event::Kind::quarantined);
    }
  }
  return events;
}

void append(const std::vector<PastEvent>& added, std::vector<PastEvent>& events) {
  const std::size_t first = added.size() - std::min(added.size(), kMostEventsKept);
  for (std::size_t i = first; i < added.size(); ++i) {
    const PastEvent& event = added[i];
    const auto last = std::find_if(events.rbegin(), events.rend(), [&](const PastEvent& one) {
      return one.path == event.path && one.store == event.store;
    });
    // Damage that each check finds again, or an application that keeps trying to open it, must not
    // push out all else.
    const bool can_recur = event.kind == Event::Kind::damaged || event.kind == Event::Kind::refused;
    if (can_recur && last != events.rend() && last->kind == event.kind) {
      events.erase(std::next(last).base());
    }
    events.push_back(event);
  }
  if (events.size() > kMostEventsKept) {
    events.erase(events.begin(), events.end() - static_cast<std::ptrdiff_t>(kMostEventsKept));
  }
}

bool lies_in(const LastVerdict& store, const Path& path) {
  return StorePath::within(path, store.path) || StorePath::within(path, store.real_path);
}

}  // namespace blobcheck::state
