#include "platform/posix/walking.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

int walking_flags() {
  return O_PATH;
}

std::optional<Reached> look_up(const File& directory, const std::string& name, Links links) {
  const int flags = O_PATH | O_CLOEXEC | (links == Links::stay ? O_NOFOLLOW : 0);
  const auto attempt = [&](int kind) {
    return uninterrupted(
        [&] { return openat(descriptor_of(directory), name.c_str(), flags | kind); });
  };
  int descriptor = attempt(O_DIRECTORY);  // Only this sets off an automount.
  if (descriptor < 0 && errno == ENOTDIR) {
    descriptor = attempt(0);
  }
  if (descriptor < 0 && errno != ENOENT) {
    throw ErrnoError(Operation::open, directory.path(), errno);
  }
  if (descriptor < 0) {
    return std::nullopt;
  }
  File file = adopt(descriptor, directory.path());
  const FileInfo info = file.info();
  return Reached{std::move(file), info};
}

Path target_of(const File& link) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = checked(Operation::open, link.path(), [&] {
    return readlinkat(descriptor_of(link), "", target.data(), target.size());
  });
  return std::string(target.data(), static_cast<std::size_t>(length));
}

LinkKind kind_of_link(const File& link, const FileInfo& directory) {
  constexpr std::uint64_t kInodeOfProc = 1;
  struct statfs system {};
  if (fstatfs(descriptor_of(link), &system) != 0 || system.f_type != PROC_SUPER_MAGIC) {
    return LinkKind::ordinary;
  }
  return directory.identity.inode == kInodeOfProc ? LinkKind::kernels_own : LinkKind::open_file;
}

bool shows_own_open_files(const FileInfo& /*directory*/) {
  return false;
}

std::optional<File> open_without_links(const Path& path, int flags) {
  open_how how{.flags = static_cast<unsigned>(flags), .resolve = RESOLVE_NO_SYMLINKS};
  const auto descriptor =
      uninterrupted([&] { return syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how); });
  if (descriptor >= 0) {
    return adopt(static_cast<int>(descriptor), path);
  }
  if (errno != ELOOP && errno != ENOSYS && errno != EPERM && errno != EINVAL) {
    throw ErrnoError(Operation::open, path, errno);
  }
  return std::nullopt;
}

Path as_stored(const Path& real_path) {
  return real_path;
}

}  // namespace blobcheck::platform
