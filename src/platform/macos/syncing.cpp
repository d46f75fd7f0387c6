#include "platform/syncing.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "platform/posix/calls.h"
#include "platform/posix/drive_flush.h"
#include "platform/posix/extensions.h"

namespace blobcheck::platform {
namespace {

// There, fsync asks the server to commit, which is all that any client can do.
bool is_on_server(int descriptor) {
  struct statfs system {};
  return fstatfs(descriptor, &system) == 0 && (system.f_flags & MNT_LOCAL) == 0;
}

int full_fsync(int descriptor) {
  return fcntl(descriptor, F_FULLFSYNC);
}

}  // namespace

// This syncs what others wrote, so a check has nothing to warn of.
int sync_data(int descriptor) {
  return flush_drive_or_fsync(descriptor, full_fsync) == Synced::failed ? -1 : 0;
}

void sync_to_medium(const File& file) {
  const Synced synced = flush_drive_or_fsync(descriptor_of(file), full_fsync);
  const int code = errno;
  if (synced == Synced::to_medium) {
    return;
  }
  const bool is_directory = file.info().type == FileType::directory;
  if (synced == Synced::failed) {
    throw ErrnoError(Operation::sync, file.path(),
                     is_directory && is_unsupported(code) ? EINVAL : code);
  }
  // Some volumes flush for files only, and each change that we make syncs a file.
  if (!is_directory && !is_on_server(descriptor_of(file))) {
    note_incomplete_sync(file.path());
  }
}

}  // namespace blobcheck::platform
