// fsync(2) only hands the bytes to the drive, which may keep them in its cache and write them in
// any order. F_FULLFSYNC waits for the drive too, and not every file system has it.

#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"

namespace blobcheck::platform {
namespace {

bool is_on_server(int descriptor) {
  struct statfs system {};
  return fstatfs(descriptor, &system) == 0 && (system.f_flags & MNT_LOCAL) == 0;
}

}  // namespace

// Fails with ENOTSUP where only the drive's cache can be reached.
int sync_data(int descriptor) {
  if (fcntl(descriptor, F_FULLFSYNC) == 0) {
    return 0;
  }
  if (!is_unsupported(errno) && errno != ENOTTY && errno != EINVAL) {
    return -1;  // A second try could hide a lost write.
  }
  if (fsync(descriptor) != 0) {
    return -1;
  }
  // There, fsync asks the server to commit, which is all that any client can do.
  if (is_on_server(descriptor)) {
    return 0;
  }
  errno = ENOTSUP;
  return -1;
}

void sync_to_medium(const File& file) {
  if (uninterrupted([&] { return sync_data(descriptor_of(file)); }) == 0) {
    return;
  }
  const int code = errno;
  if (!is_unsupported(code)) {
    throw ErrnoError(Operation::sync, file.path(), code);
  }
  if (file.info().type == FileType::folder) {
    throw ErrnoError(Operation::sync, file.path(), EINVAL);
  }
  throw Error(about_files::SyncNotTrusted{file.path()}, error_of(code));
}

}  // namespace blobcheck::platform
