#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "platform/posix/snapshot.h"

namespace blobcheck::platform {

// Keeps a snapshot of each thing that is watched. One thread scans, and any may do the rest. No
// lock is held while a file is touched.
class Scanner {
 public:
  struct Added {
    WatchId watch = WatchId::none;
    bool is_new_directory = false;  // To this scanner.
  };

  // As ChangeFeed's.
  Added add(const Path& path, ChangeFeed::Detail detail);
  void remove(WatchId watch);
  [[nodiscard]] std::vector<WatchId> watches() const;

  // What has changed since it was added or last scanned. Nothing if it was removed.
  std::vector<Change> scan(WatchId watch);

 private:
  using FileKey = std::pair<std::uint64_t, std::uint64_t>;

  struct Watched {
    FileKey key;
    Path path;  // The last that was seen to lead to it.
    ChangeFeed::Detail detail = ChangeFeed::Detail::names;
    std::shared_ptr<Snapshot> snapshot;  // Only the thread that scans looks into it.
  };

  WatchId update_if_known(const FileInfo& file, const Path& path, ChangeFeed::Detail detail);

  mutable std::mutex mutex_;
  std::map<WatchId, Watched> watched_;
  std::map<FileKey, WatchId> ids_;
  std::int32_t next_id_ = 1;
};

}  // namespace blobcheck::platform
