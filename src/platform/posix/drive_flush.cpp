#include "platform/posix/drive_flush.h"

#include <unistd.h>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

Synced flush_drive_or_fsync(int descriptor, const std::function<int(int)>& flush_drive) {
  if (uninterrupted([&] { return flush_drive(descriptor); }) == 0) {
    return Synced::to_medium;
  }
  if (!is_unsupported(errno) && errno != ENOTTY && errno != EINVAL) {
    return Synced::failed;  // A second try could hide a lost write.
  }
  return uninterrupted([&] { return fsync(descriptor); }) == 0 ? Synced::to_drive_cache
                                                               : Synced::failed;
}

}  // namespace blobcheck::platform
