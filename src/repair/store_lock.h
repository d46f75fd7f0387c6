#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "platform/folder.h"
#include "platform/lock_file.h"

namespace blobcheck::repair {

// Keeps a second blobcheck from changing a store, from `take` until this object ends.
//
// It is two locks. The one on the store's folder is all that earlier releases know, and the one on
// a file is all that other clients of a network file system see. Where the file cannot be had, as
// on a full disk, the first must do. Neither leaves anything behind.
class StoreLock {
 public:
  // Touches no file.
  StoreLock(const Inventory& store, StopCondition stop) : store_(store), stop_(std::move(stop)) {}
  StoreLock(const StoreLock&) = delete;
  StoreLock& operator=(const StoreLock&) = delete;
  ~StoreLock() { release(); }

  // The first call waits a few seconds, but not past the stop. Later ones end as it did, at once.
  // Throws Failure.
  void take();

 private:
  // A folder on the way to the lock file, which goes with the lock if it is empty by then.
  struct TemporaryFolder {
    platform::Folder parent;
    std::string name;
  };

  void wait_for_both();
  // False if another has it.
  bool try_lock_file();
  platform::Folder make_lock_folder();
  void release();

  const Inventory& store_;
  StopCondition stop_;
  std::exception_ptr refusal_;
  std::optional<platform::Folder> locked_root_;
  std::vector<TemporaryFolder> temporary_folders_;  // Outermost first.
  std::optional<platform::LockFile> file_;
};

}  // namespace blobcheck::repair
