#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"
#include "base/store_path.h"
#include "domain/event.h"
#include "domain/report.h"
#include "domain/step.h"

// What runs leave behind for `status`, and what it makes of that.

namespace blobcheck {

struct Amount {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;

  void add(std::uint64_t size) {
    ++files;
    bytes += size;
  }
  bool operator==(const Amount&) const = default;
};

// Files that take room and that no model needs.
struct SpareFiles {
  std::vector<StorePath> listed;  // `status` looks whether these are still there.
  Amount others;

  bool operator==(const SpareFiles&) const = default;
};

// What a store holds, as a run over all of it saw.
struct Holdings {
  std::uint64_t models = 0;
  std::uint64_t bytes = 0;
  std::uint64_t protected_bytes = 0;                 // By the store's own recovery data.
  std::optional<std::uint64_t> protected_elsewhere;  // Only a run with --to knows.
  SpareFiles orphans;
  SpareFiles partials;
  bool is_pruned = false;  // The application deletes both kinds when it starts.

  bool operator==(const Holdings&) const = default;
};

enum class Coverage : std::uint8_t {
  whole,
  part,         // By --model or --shard.
  named_files,  // The user gave a file, a list or one model's path, and may mean no store at all.
};

// What the history needs of a run on one store, besides its report.
struct StoreFacts {
  Path real_root;
  Coverage coverage = Coverage::whole;
  std::int64_t began_ns = 0;
  std::vector<StorePath> intact;       // Only of a run that is not of the whole store.
  std::vector<StorePath> own_parents;  // The directories that have a .blobcheck/.
  std::optional<Holdings> holdings;
  Amount quarantine;  // Only for a watch's page.
};

// An Event, as the history keeps it.
struct PastEvent {
  Event::Kind kind = Event::Kind::damaged;
  std::int64_t time = 0;  // Seconds since 1970.
  std::string store;
  std::string path;
  std::string digest;  // May be empty.
  std::string models;  // Some names, for people.

  [[nodiscard]] bool is_recent_repair(std::int64_t now) const {
    constexpr std::int64_t kWeek = std::int64_t{7} * 24 * 3600;
    return kind == Event::Kind::repaired && now - time < kWeek;
  }
};

struct LastVerdict {
  Path path;
  Path real_path;
  std::string kind;
  Verdict verdict = Verdict::incomplete;
  std::int64_t checked = 0;             // Seconds since 1970.
  Coverage coverage = Coverage::whole;  // The widest of all runs so far.
  bool is_gone = false;                 // The last run over its path found no store there.
  // The paths that no run has found intact since. The store's top stands for those not listed.
  std::vector<std::string> damaged;
  std::int64_t damage_seen_ns = 0;
  std::vector<StorePath> own_parents;
  Holdings holdings;

  bool operator==(const LastVerdict&) const = default;
};

// A path that a run was given and covered, and that is not itself a store.
struct CheckedPath {
  Path path;
  Verdict verdict = Verdict::incomplete;
  std::int64_t checked = 0;

  bool operator==(const CheckedPath&) const = default;
};

struct Verdicts {
  std::vector<LastVerdict> stores;
  std::vector<CheckedPath> paths;

  bool operator==(const Verdicts&) const = default;
};

// Room that can be freed, and how.
struct Reclaimable {
  Amount amount;
  Step step;
};

struct StoreStatus {
  enum class Presence : std::uint8_t { present, absent, unreadable, silent };

  LastVerdict last;  // `checked` is 0 for a configured path that was never checked.
  Presence presence = Presence::present;
  bool is_configured = false;
  bool is_of_service = false;     // The verdict is the system service's.
  bool lacks_plain_file = false;  // Which may have been deleted on purpose.
  std::uint64_t protected_bytes = 0;
  Reclaimable quarantine;
  Reclaimable orphans;
  Reclaimable partials;
  std::optional<Step> next_step;
};

struct Status {
  std::int64_t now = 0;
  Verdict verdict = Verdict::clean;
  bool is_watch_running = false;
  bool is_service_running = false;
  std::vector<StoreStatus> stores;  // The most urgent first.
  std::vector<Path> gone;           // Checked once, not configured, and no longer there.
  std::vector<PastEvent> events;    // Oldest first.
  std::vector<std::string> warnings;
};

}  // namespace blobcheck
