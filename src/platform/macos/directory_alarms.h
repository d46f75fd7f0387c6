#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <vector>

#include "platform/change_feed.h"
#include "platform/file.h"

namespace blobcheck::platform {

// kqueue(2), which reports that a directory's entries have changed, and not which. One thread
// waits, and any may do the rest.
class DirectoryAlarms {
 public:
  // Raises the limit on open files, since each alarm takes one. Throws Error.
  DirectoryAlarms();

  // Does nothing if the directory cannot be opened, or alarms have half of the descriptors.
  void set(const Path& directory, WatchId watch);
  void remove(WatchId watch);

  // Until some go off, that time has passed, or `wake` is called.
  [[nodiscard]] std::vector<WatchId> wait(std::chrono::nanoseconds longest) const;
  void wake() const;

 private:
  File queue_;
  std::mutex mutex_;
  std::map<WatchId, File> directories_;
};

}  // namespace blobcheck::platform
