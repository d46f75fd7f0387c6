#pragma once

// What a check, a repair and `protect` do for a store, with the watch's verdicts in place of reads.

#include <map>
#include <set>
#include <unordered_map>

#include "repair/protection/protect.h"
#include "repair/store_lock.h"
#include "verify/assessment.h"
#include "watch/tasks.h"

namespace blobcheck::watch {

constexpr const char* kNotCheckedYet = "the watch has not checked it yet";

// A review is a check of the inventory that the watch has. It hashes no blob that is present, and
// lists the store only with --to. It finds the faults that no hash can, and gives the report and
// the advice.
struct ReviewRequest {
  stores::Store store;
  std::shared_ptr<const Inventory> inventory;
  verify::Outcomes outcomes;  // Nothing for an absent blob.
  RecentActivity recent;
  std::map<std::string, Finding> failed_repairs;  // By path.
  std::int64_t began_ns = 0;
};

struct Review {
  StoreReport report;
  bool saw_writing = false;  // So another is due soon.
};

Review review(Resources& resources, ReviewRequest request);

struct KnownOutcome {
  Digest digest;
  engine::Outcome outcome;  // `not_reached` if there is no verdict yet.
};

// For a task that changes the store, and so reads its inventory afresh.
struct StoreKnowledge {
  stores::Store store;
  std::unordered_map<StorePath, KnownOutcome> outcomes;
  RecentActivity recent;
};

struct RepairBatch {
  std::set<std::string> paths;
  bool is_of_metadata = false;
  bool is_first_pass = false;  // It asks no server, and moves nothing to quarantine.
  bool is_awaited = false;
};

StoreReport repair_batch(Resources& resources, const StoreKnowledge& knowledge,
                         const RepairBatch& batch,
                         const std::shared_ptr<repair::LockShare>& lock_share);

struct Protection {
  std::vector<repair::ProtectedFile> files;
  std::string error;  // The first, if there was any.
};

// Of the parts that hold these paths, if they are in any, and otherwise of the whole store.
Protection protect(Resources& resources, const StoreKnowledge& knowledge,
                   const std::set<StorePath>& paths, const repair::ProtectOptions& options);

}  // namespace blobcheck::watch
