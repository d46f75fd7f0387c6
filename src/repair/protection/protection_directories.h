#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "platform/directory.h"
#include "repair/store_lock.h"
#include "state/file_records.h"

namespace blobcheck::repair {

// The directories that hold one store's protection: its own, or one in the directory that the user
// named. Nothing is made or locked before it is needed. Throws Failure.
class ProtectionDirectories {
 public:
  ProtectionDirectories(const Inventory& store, const Path& real_root,
                        const std::optional<Path>& elsewhere, const StopCondition& stop,
                        std::shared_ptr<LockShare> lock_share);

  // `parent` is a blob's quarantine_parent.
  [[nodiscard]] std::optional<platform::Directory> find(const StorePath& parent) const;
  // Of the directory, or of the nearest one above it that exists.
  [[nodiscard]] std::uint64_t free_bytes(const StorePath& parent) const;
  [[nodiscard]] Path path_of(const StorePath& parent) const;
  // Takes the lock too. Safe to call from any thread.
  const platform::Directory& make(const StorePath& parent);

  // The file gets its name when it is complete and synced. It is as private as `original`.
  void publish(const StorePath& parent, const std::string& name, const platform::File& original,
               const std::function<void(const platform::File&)>& fill);
  // Of the files with our names, deletes those that are not needed, and gives their number.
  std::uint64_t drop_all_but(const std::function<bool(const std::string& name)>& is_needed);
  void sync();

  // With --to, one file has those of all the parents.
  [[nodiscard]] StorePath holder_of(const StorePath& parent) const {
    return elsewhere_ ? StorePath() : parent;
  }
  [[nodiscard]] Path records_path(const StorePath& parent) const;
  void update_records(const StorePath& parent,
                      const std::function<void(state::FileRecords&)>& change);
  // With --to, for plain files: a check or `seal` would otherwise take their decay for an edit.
  void record_in_store_too(const StorePath& parent, const state::FileRecords& fresh);

 private:
  const Inventory& store_;
  const std::optional<Path> elsewhere_;
  StopCondition stop_;
  StoreLock lock_;
  std::mutex mutex_;
  std::map<StorePath, platform::Directory> open_;
};

}  // namespace blobcheck::repair
