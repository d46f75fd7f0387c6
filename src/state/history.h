#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/history.h"
#include "platform/directory.h"
#include "state/verdicts.h"

// STATE/history/: the last verdict on each store, recent events, and the locks of running watches.
// A writer locks the directory and replaces a file by a rename, so a reader needs no lock.

namespace blobcheck::state {

struct HistoryUpdate {
  std::vector<News> news;  // Oldest first.
  Search search;
  std::vector<PastEvent> events;
  // If nothing but their times would change, verdicts younger than this are not written again.
  std::int64_t fresh_seconds = 0;
};

struct Recorded {
  bool is_written = false;
  std::string problem;  // A warning for the user. There may be one although it was written.
};

Recorded record(const Path& state_directory, const HistoryUpdate& update);

// Drops the verdicts on the stores in these paths. Throws Failure.
void forget_stores(const Path& state_directory, const std::vector<Path>& paths);

struct History {
  Verdicts verdicts;
  std::vector<PastEvent> events;
  bool has_lost_verdicts = false;
  std::string problem;
};

// These change nothing, and throw no Failure.
History read_history(const Path& state_directory);
bool is_watch_running(const Path& state_directory);

// Shows that a watch is running, for as long as this object and its process live.
class WatchLock {
 public:
  // Throws Failure.
  explicit WatchLock(const Path& state_directory);

  // False once the state directory was deleted, since nobody can find the lock then.
  [[nodiscard]] bool is_visible() const;

 private:
  std::optional<platform::Directory> slot_;
};

}  // namespace blobcheck::state
