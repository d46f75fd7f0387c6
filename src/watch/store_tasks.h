#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "watch/inspection.h"

// What a check, a repair and `protect` do for a store, with the watch's verdicts in place of reads.
namespace blobcheck::watch {

// All that a task is told of a store.
struct StoreKnowledge {
  stores::Store store;
  // For each blob that the watch tracks. One that has no verdict yet is `not_reached`.
  std::unordered_map<StorePath, engine::Outcome> outcomes;
  RecentWrites writes;
};

struct Review {
  StoreReport report;
  bool saw_writing = false;  // So another is due soon.
};

// `tried` has, by path, the findings that a repair or a move has left standing.
Review review(Resources& resources, const StoreKnowledge& knowledge,
              const std::map<std::string, Finding>& tried);

struct RepairOrder {
  std::set<std::string> paths;
  bool covers_manifests = false;  // And all else that is no blob.
  bool is_awaited = false;
};

StoreReport repair(Resources& resources, const StoreKnowledge& knowledge, const RepairOrder& order,
                   const std::shared_ptr<repair::LockShare>& lock_share);

struct Protection {
  std::vector<repair::ProtectedFile> files;
  std::vector<Message> errors;
};

Protection protect(Resources& resources, const StoreKnowledge& knowledge,
                   const repair::ProtectOptions& options);

}  // namespace blobcheck::watch
