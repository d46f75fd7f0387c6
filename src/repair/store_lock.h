#pragma once

#include <exception>
#include <memory>
#include <mutex>

#include "base/stop_condition.h"
#include "domain/inventory.h"

namespace blobcheck::repair {

class HeldLocks;

// The StoreLocks that are given one of these hold the store together. Their users must keep to
// different blobs.
struct LockShare {
  std::mutex mutex;
  std::weak_ptr<HeldLocks> held;
};

// Keeps a second blobcheck from changing a store, from `take` until `release` or its own end.
//
// It is two locks. The one on the store's directory is the only one that can be had on a full
// disk, and the one on a file is the only one that other clients of a network file system see.
// Neither leaves anything behind.
class StoreLock {
 public:
  // Touches no file.
  StoreLock(const Inventory& store, StopCondition stop, std::shared_ptr<LockShare> share = {})
      : store_{.root = store.root, .lock_directory = store.lock_directory},
        stop_(std::move(stop)),
        share_(share ? std::move(share) : std::make_shared<LockShare>()) {}
  StoreLock(const StoreLock&) = delete;
  StoreLock& operator=(const StoreLock&) = delete;
  ~StoreLock() = default;

  // The first call waits a few seconds, but not past the stop. Later ones end as it did, at once.
  // Throws Failure.
  void take();
  // For a wait that may be long. Whatever was seen of the store may have changed by the next
  // `take`.
  void release() { held_.reset(); }

 private:
  const Inventory store_;  // Only where the locks are, since a repair outlasts its inventories.
  StopCondition stop_;
  std::shared_ptr<LockShare> share_;
  std::exception_ptr refusal_;
  std::shared_ptr<HeldLocks> held_;
};

}  // namespace blobcheck::repair
