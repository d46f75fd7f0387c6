#include "platform/device.h"

#include <sys/mount.h>

#include <string_view>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

// Only IOKit knows whether a disk rotates, or is an image. So any read-only volume counts as one.
Device device_under(const Path& path, std::uint64_t /*device_number*/) {
  struct statfs system {};
  if (uninterrupted([&] { return statfs(path.c_str(), &system); }) != 0) {
    return {.is_remote = true};  // Unknown, so trust no stamp.
  }
  const std::string_view type = static_cast<const char*>(system.f_fstypename);
  // FUSE mounts may claim to be local.
  const bool is_remote = (system.f_flags & MNT_LOCAL) == 0 ||
                         type.find("fuse") != std::string_view::npos || type == "AppleVirtIOFS";
  // Any other may have no true ctime, as FAT, or a cache of its own, as ZFS.
  const bool is_apples_own = type == "apfs" || type == "hfs";
  return {.is_remote = is_remote,
          .hides_changes = (system.f_flags & MNT_RDONLY) != 0 || !is_apples_own,
          .caches_direct_reads = !is_apples_own};
}

bool file_hides_changes(const Path& /*path*/) {
  return false;
}

}  // namespace blobcheck::platform
