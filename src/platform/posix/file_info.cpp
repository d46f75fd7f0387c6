#include "platform/file_info.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/permission_bits.h"

namespace blobcheck::platform {
namespace {

FileType type_of_mode(mode_t mode) {
  switch (mode & S_IFMT) {
    case S_IFREG:
      return FileType::regular;
    case S_IFDIR:
      return FileType::directory;
    case S_IFLNK:
      return FileType::symlink;
    case S_IFIFO:
      return FileType::pipe;
    default:
      return FileType::special;
  }
}

// FAT and exFAT have no inodes, so Apple's driver numbers a file by its first cluster. An empty
// file has none, and gets a new number at each stat, counted down from the largest. A lock file, or
// a blob that a crash emptied, would never seem to be the same file twice, so its mtime stands in.
void give_stable_number_if_empty(FileInfo& file) {
  constexpr std::uint64_t kLowestMadeUpNumber = 0xffff'ffff'0000'0000;
  if (file.type == FileType::regular && file.size() == 0 &&
      file.identity.inode >= kLowestMadeUpNumber) {
    file.identity.inode = ~static_cast<std::uint64_t>(file.identity.mtime_ns);
  }
}

}  // namespace

FileType type_of_entry(unsigned char type) {
  switch (type) {
    case DT_REG:
      return FileType::regular;
    case DT_DIR:
      return FileType::directory;
    case DT_LNK:
      return FileType::symlink;
    default:
      return FileType::special;
  }
}

FileInfo info_from(const struct stat& status) {
  const OwnerAndMode ownership{{status.st_uid, status.st_gid}, status.st_mode & 07777U};
  FileInfo info{.type = type_of_mode(status.st_mode),
                .identity = identity_from(status),
                .device = static_cast<std::make_unsigned_t<dev_t>>(status.st_dev),
                .hard_links = status.st_nlink,
                .ownership = std::bit_cast<Ownership>(ownership)};
  give_stable_number_if_empty(info);
  return info;
}

std::optional<FileInfo> info_at(int directory, const Path& directory_path, const std::string& name,
                                int flags) {
  struct stat status {};
  if (uninterrupted([&] { return fstatat(directory, name.c_str(), &status, flags); }) == 0) {
    return info_from(status);
  }
  const int code = errno;
  if (code == ENOENT || code == ENOTDIR || code == ELOOP) {
    return std::nullopt;
  }
  throw ErrnoError(Operation::examine, directory_path / name, code);
}

std::optional<FileInfo> info_of(const Path& path) {
  return info_at(AT_FDCWD, {}, path.native(), 0);
}

std::optional<FileInfo> link_info_of(const Path& path) {
  return info_at(AT_FDCWD, {}, path.native(), AT_SYMLINK_NOFOLLOW);
}

bool is_writable(const Path& path) {
  return access(path.c_str(), W_OK) == 0;
}

}  // namespace blobcheck::platform
