#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include <set>
#include "domain/history.h"

// How news of a store changes its last verdict. Nothing here touches a file.

namespace blobcheck::state {

// One run on one store, or one event.
struct News {
  enum class Kind : std::uint8_t {
    checked,
    no_store,   // Nothing is at the path, or no store.
    unchecked,  // It could not be listed.
    event,      // Only `damaged` and `intact` count.
    changed,    // Files were put into it that no run has checked.
  };

  Kind kind = Kind::checked;
  Path path;
  std::string store_kind;
  Verdict verdict = Verdict::incomplete;
  std::int64_t time_ns = 0;
  StoreFacts facts;
  std::vector<std::string> damaged;
  std::vector<std::string> unsure;  // The run could not judge these, nor what lies below them.
  std::vector<std::string> intact;
};

News news_of(const StoreReport& report, std::int64_t now_ns);
// Nothing unless it is of damage or a repair.
std::optional<News> news_of(const Event& event, std::int64_t now_ns);

// What a run shows of the paths that it was given.
struct Search {
  std::vector<CheckedPath> paths;  // Those that are no store themselves.
  // These two are empty unless it reached everything. The second has the kind of each real root.
  std::set<std::string> searched;
  std::map<std::string, std::string> found;
};

// `news` has every store of the run.
Search search_of(const std::vector<Path>& given, const std::vector<News>& news);

void take(const std::vector<News>& news, const Search& search, Verdicts& verdicts);

// Nothing for a kind of event that the history does not keep.
std::optional<PastEvent> past_event_of(const Event& event);
// Those that a watch would have logged for these findings.
std::vector<PastEvent> events_in(const StoreReport& report, std::int64_t time);
// Drops the oldest if there are too many.
void append(const std::vector<PastEvent>& added, std::vector<PastEvent>& events);

// Whether the store is that path or below it, under either of its names.
bool lies_in(const LastVerdict& store, const Path& path);

}  // namespace blobcheck::state
