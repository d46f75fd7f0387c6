#include "platform/syncing.h"

#include <fmt/format.h>

#include <mutex>
#include <utility>

namespace blobcheck::platform {
namespace {

using SyncWarning = std::function<void(const std::string&)>;

SyncWarning exchange_sync_warning(SyncWarning next) {
  static std::mutex mutex;
  static SyncWarning pending;
  const std::lock_guard lock(mutex);
  return std::exchange(pending, std::move(next));
}

}  // namespace

void on_first_incomplete_sync(SyncWarning warn) {
  exchange_sync_warning(std::move(warn));
}

void note_incomplete_sync(const Path& path) {
  if (const SyncWarning warn = exchange_sync_warning(nullptr)) {
    warn(fmt::format(
        "a power cut could lose the latest changes in {}, because its file system cannot flush the "
        "drive's cache (F_FULLFSYNC) and fsync was used instead; eject the disk before you unplug "
        "it",
        path.parent_path()));
  }
}

}  // namespace blobcheck::platform
