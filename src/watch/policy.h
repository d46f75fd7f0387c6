#pragma once

// Every decision of a watch: when it scans, hashes, reports and repairs, and which opens go ahead.
// Nothing here touches a file or changes a store. The other files of watch/ keep the knowledge that
// these functions judge, and carry out what they say.
//
// Why it works. A watch keeps one inventory of each store, from a full scan, and then follows the
// system's change events.
//
// 1. An event is a hint, never a fact. It names a path, and the store's reader then reads just that
//    part: one blob, one manifest or one repo. Such a partial scan may only add and replace. If
//    anything has vanished or is invalid, if events were lost, or if the store has no independent
//    parts, the whole store is scanned. So an arrival costs the same in a store of any size, and no
//    alarm rests on a partial view. A routine full scan catches whatever raised no event.
// 2. Only a hash gives a verdict on a blob, and it holds only while the file keeps its identity. A
//    file is hashed once a further write would have to change that identity.
// 3. A store in use passes through states that look like damage: a file is half written, or a
//    manifest has arrived before its blobs. So a fault is reported only after a quiet time, and
//    damage that no hash has shown only once a second full scan has found it too.
// 4. Repairs start from a fresh listing, as every command that changes a store does, so they go in
//    batches. Sources on this machine are tried first and apart, and each server has its own
//    batches, so a server that does not answer delays only what needs it.
// 5. The guard holds an open until there is a verdict. If none comes in time, any evidence of
//    damage denies the open, and nothing else does.
// 6. Decay changes no file time, so the scrub reads each intact blob from the disk again. Its turn
//    comes at a fixed time in each round, which its digest picks. That spreads the reads with no
//    schedule to keep: after a restart or a sleep, a blob is due if its turn has come since its
//    stamp was written.

#include <vector>

#include "domain/inventory.h"
#include "platform/change_feed.h"
#include "platform/writers.h"
#include "watch/knowledge.h"
#include "watch/options.h"

namespace blobcheck::watch::policy {

// A file that has not changed for this long is taken to be complete, unless it has a writer.
constexpr std::chrono::seconds kQuietTime{2};
// Twice the longest tick of the clock that gives files their times.
constexpr std::chrono::milliseconds kFineSettling{20};

// The next try is after a second, then after two, and so on up to half an hour.
void back_off(Backoff& backoff, Moment now);

// Scans. `took` is how long the last one took: the pauses grow with it, so that scans use a small
// share of one core in a store of any size.

// With more changed paths than this, a full scan is quicker.
constexpr std::size_t kMostChangedPaths = 500;
// New directories keep appearing in a store that is being copied, and `ready` must come anyway.
constexpr std::size_t kMostScansUntilReady = 4;
// Truncating a file by its name is a write that no close follows.
constexpr std::chrono::seconds kLongestUnclosedWrite{60};
constexpr std::chrono::milliseconds kDelayAfterStampChange{100};

Duration delay_after(platform::Change::Kind kind);
Duration pause_after_scan(Duration took);
Duration time_between_polls(Duration took);
Duration time_between_routine_scans(Duration took);
// Whether a directory may have changed between the start of a scan and the setting of its watch.
bool may_have_changed_since(Moment began, const platform::FileInfo& directory, const Clock& clock);

// Hashes.

constexpr std::size_t kLargestHashBatch = 1024;

bool may_be_unsynced(const FileIdentity& file, const Clock& clock);
WriteActivity write_activity(const platform::FileInfo& file, bool is_remote,
                             platform::Writers writers, const FileHistory& history,
                             const Clock& clock);
Moment earliest_hash(const WriteActivity& activity, bool is_awaited);
// Nothing if it needs no hash. Whether an open awaits it is not asked here.
std::optional<HashQueue> queue_for(const TrackedBlob& blob, const Options& options,
                                   const Clock& clock);
bool is_hashed_in_batches(HashQueue queue);
std::size_t most_tasks_for(HashQueue queue);

// The scrub. `scrub_time` is that of the options, and the other times are since 1970.

Duration time_between_scrubs(Duration scrub_time);
// The first turn of this intact blob since it was last read.
std::int64_t scrub_due_ns(const Digest& digest, const TrackedBlob& blob, Duration scrub_time,
                          std::int64_t now_ns);
// Most disks have no I/O priorities. With this pause after each read, the scrub takes a quarter of
// the disk's time at most, and slows down whenever other reads make its own slower.
Duration pause_after_scrub_read(Duration took);
// For each of its reads, since the urgent one may hang.
constexpr std::chrono::seconds kLongestWaitForUrgentReads{1};

// Faults.

bool is_worth_reporting(const Finding& finding);

struct FaultContext {
  const Inventory& inventory;
  const RecentActivity& recent;
  const TrackedBlob* blob = nullptr;  // Null if the fault is of no blob.
  bool is_awaited = false;
  bool has_unhashed_blobs = false;
  bool is_review_current = false;  // The inventory has not changed since.
};

enum class Confirmation : std::uint8_t { not_yet, needs_full_scan, confirmed };

// A fault is reported and repaired only once it is confirmed.
Confirmation confirm(const OpenFault& fault, const FaultContext& context, Turn& turn);
// Whether the report file must wait, since this fault may be only a model that is being removed.
bool holds_back_report(const OpenFault& fault, const FaultContext& context, Turn& turn);
// Whether the options ask for anything to be done about it.
bool calls_for_action(const OpenFault& fault, const Options& options);

// Repairs.

// Each has batches of its own.
struct RepairLane {
  enum class Kind : std::uint8_t {
    local,        // No server can or may be asked.
    local_first,  // What this cannot repair moves to its server's lane.
    server,
    metadata,  // All that is no blob.
  };

  Kind kind = Kind::local;
  std::string server;

  bool operator<(const RepairLane& other) const {
    return kind != other.kind ? kind < other.kind : server < other.server;
  }
};

struct DueRepair {
  std::string path;
  std::uint64_t size = 0;
  Moment since;
};

// In each lane, besides those that an open waits for.
constexpr std::size_t kMostRepairBatches = 3;

RepairLane lane_for(const OpenFault& fault, const FaultContext& context, const Options& options);
// Takes the next batch out of `due`, which is of one lane. Empty while more may be about to join.
std::vector<std::string> take_repair_batch(std::vector<DueRepair>& due, Turn& turn);

// Reviews and protection. Both are best done once all is hashed, but that may take hours.

constexpr std::chrono::seconds kLongestWaitToProtect{30};
// A location that hangs must not leave the last run's report standing.
constexpr std::chrono::seconds kLongestWaitForFirstReport{10};
constexpr std::size_t kMostAdviceSteps = 10;

Duration longest_wait_to_review(std::size_t unhashed_blobs);
Duration pause_after_review(Duration took);
Duration pause_for_history(Duration took);
// Whether a review could find a fault that the blob's hash did not.
bool may_hide_a_fault(const Blob& listed, const TrackedBlob& blob);

// Opens.

enum class Ruling : std::uint8_t {
  not_here,
  wait,
  wait_for_new_hash,
  intact,
  harmless,
  modified,
  damaged,
  no_verdict,
};

bool may_deny_opens(const Inventory& inventory, const TrackedBlob& blob);
// For a blob that is not known to be intact. `fault` may be null. `open` gets the evidence.
Ruling rule_on_open(PendingOpen& open, const Inventory& inventory, const TrackedBlob& blob,
                    const OpenFault* fault, const Options& options);

}  // namespace blobcheck::watch::policy
