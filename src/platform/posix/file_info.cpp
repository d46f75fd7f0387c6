#include "platform/file_info.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "platform/error.h"
#include "base/units.h"

namespace blobcheck::platform {
namespace {

FileType type_of_mode(mode_t mode) {
  switch (mode & S_IFMT) {
    case S_IFREG:
      return FileType::regular;
    case S_IFDIR:
      return FileType::folder;
    case S_IFLNK:
      return FileType::link;
    case S_IFIFO:
      return FileType::pipe;
    default:
      return FileType::special;
  }
}

// Wraps around for times that 64 bits of nanoseconds cannot hold, which still tells them apart.
std::int64_t nanoseconds_of(const timespec& time) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * kNanosPerSecond +
                                   static_cast<std::uint64_t>(time.tv_nsec));
}

}  // namespace

FileInfo FileInfo::from(const struct stat& status) {
  return {.type = type_of_mode(status.st_mode),
          .identity = {status.st_ino, static_cast<std::uint64_t>(status.st_size),
                       nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim)},
          .device = status.st_dev,
          .hard_links = status.st_nlink,
          .owner = {status.st_uid, status.st_gid},
          .mode = status.st_mode & 07777U};
}

std::optional<FileInfo> info_at(int folder, const std::string& name, int flags,
                                const std::string& shown_path) {
  struct stat status {};
  if (uninterrupted([&] { return fstatat(folder, name.c_str(), &status, flags); }) == 0) {
    return FileInfo::from(status);
  }
  if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) {
    return std::nullopt;
  }
  throw Error("look at", shown_path, errno);
}

std::optional<FileInfo> info_of(const std::string& path) {
  return info_at(AT_FDCWD, path, 0, path);
}

std::optional<FileInfo> link_info_of(const std::string& path) {
  return info_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, path);
}

std::optional<FileInfo> info_if_known(const std::string& path) {
  try {
    return info_of(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_folder(const std::string& path) {
  const auto info = info_if_known(path);
  return info && info->type == FileType::folder;
}

bool is_regular_file(const std::string& path) {
  const auto info = info_if_known(path);
  return info && info->type == FileType::regular;
}

bool is_writable(const std::string& path) {
  return access(path.c_str(), W_OK) == 0;
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) {
    return std::nullopt;
  }
  return std::string(target.data(), static_cast<std::size_t>(length));
}

std::string describe(FileType type) {
  constexpr std::array<const char*, 5> kWords{"a file", "a folder", "a link", "a pipe",
                                              "a device or socket"};
  return kWords.at(static_cast<std::size_t>(type));
}

}  // namespace blobcheck::platform
