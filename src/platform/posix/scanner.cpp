#include "platform/posix/scanner.h"

#include <algorithm>

#include "platform/error.h"

namespace blobcheck::platform {

// The caller holds the lock.
WatchId Scanner::update_if_known(const FileInfo& file, const Path& path,
                                 ChangeFeed::Detail detail) {
  const auto known = ids_.find({file.device, file.identity.inode});
  if (known == ids_.end()) {
    return WatchId::none;
  }
  Watched& watched = watched_.at(known->second);
  watched.path = path;
  watched.detail = std::max(watched.detail, detail);
  return known->second;
}

Scanner::Added Scanner::add(const Path& path, ChangeFeed::Detail detail) {
  if (const auto file = info_of(path)) {
    const std::lock_guard lock(mutex_);
    if (const WatchId known = update_if_known(*file, path, detail); known != WatchId::none) {
      return {known};
    }
  }
  const auto snapshot = std::make_shared<Snapshot>(snapshot_of(path, detail));
  const FileInfo& file = snapshot->itself.value();
  const std::lock_guard lock(mutex_);
  if (const WatchId known = update_if_known(file, path, detail); known != WatchId::none) {
    return {known};
  }
  const auto watch = static_cast<WatchId>(next_id_++);
  const FileKey key{file.device, file.identity.inode};
  ids_.emplace(key, watch);
  watched_.emplace(watch, Watched{key, path, detail, snapshot});
  return {watch, file.type == FileType::directory};
}

void Scanner::remove(WatchId watch) {
  const std::lock_guard lock(mutex_);
  if (const auto removed = watched_.extract(watch)) {
    ids_.erase(removed.mapped().key);
  }
}

std::vector<WatchId> Scanner::watches() const {
  const std::lock_guard lock(mutex_);
  std::vector<WatchId> all;
  for (const auto& [watch, watched] : watched_) {
    all.push_back(watch);
  }
  return all;
}

std::vector<Change> Scanner::scan(WatchId watch) {
  std::unique_lock lock(mutex_);
  const auto found = watched_.find(watch);
  if (found == watched_.end()) {
    return {};
  }
  const Watched watched = found->second;
  lock.unlock();

  Snapshot now;
  try {
    now = snapshot_of(watched.path, watched.detail);
  } catch (const Error&) {
    // It is reported as gone, and the scan that follows finds out why.
  }
  std::vector<Change> changes = changes_between(*watched.snapshot, now, watch);
  *watched.snapshot = std::move(now);
  return changes;
}

}  // namespace blobcheck::platform
