#include "platform/posix/walking.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

int walking_flags() {
  return O_SEARCH;
}

// There is no O_PATH, so only directories and symlinks are opened.
std::optional<Reached> look_up(const File& directory, const std::string& name, Links links) {
  const bool follows = links == Links::are_followed;
  const auto attempt = [&](int flags) {
    return uninterrupted(
        [&] { return openat(descriptor_of(directory), name.c_str(), flags | O_CLOEXEC); });
  };
  int descriptor = attempt(follows ? O_SEARCH : O_SEARCH | O_NOFOLLOW);
  if (descriptor < 0 && (errno == ENOTDIR || (errno == ELOOP && !follows))) {
    const auto info = info_at(descriptor_of(directory), directory.path(), name,
                              follows ? 0 : AT_SYMLINK_NOFOLLOW);
    if (!info) {
      return std::nullopt;
    }
    if (info->type != FileType::symlink && info->type != FileType::directory) {
      return Reached{File(File::Handle::none, directory.path()), *info};
    }
    // O_SYMLINK opens a symlink itself, and O_NOFOLLOW beside it would refuse to.
    descriptor = attempt(O_RDONLY | O_SYMLINK | O_NONBLOCK | O_NOCTTY);
  }
  if (descriptor < 0 && errno != ENOENT) {
    throw ErrnoError(Operation::open, directory.path(), errno);
  }
  if (descriptor < 0) {
    return std::nullopt;
  }
  File file = adopt(descriptor, directory.path());
  const FileInfo opened = file.info();  // The name may have gone to something else meanwhile.
  return Reached{std::move(file), opened};
}

Path target_of(const File& link) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = checked(Operation::open, link.path(), [&] {
    return freadlink(descriptor_of(link), target.data(), target.size());
  });
  return std::string(target.data(), static_cast<std::size_t>(length));
}

LinkKind kind_of_link(const File& /*link*/, const FileInfo& /*directory*/) {
  return LinkKind::ordinary;
}

bool shows_own_open_files(const FileInfo& directory) {
  const auto descriptors = info_if_known("/dev/fd");
  return descriptors && descriptors->is_same_file(directory);
}

std::optional<File> open_without_links(const Path& path, int flags) {
  const int descriptor = uninterrupted([&] { return open(path.c_str(), flags | O_NOFOLLOW_ANY); });
  if (descriptor < 0 && errno != ELOOP) {
    throw ErrnoError(Operation::open, path, errno);
  }
  return descriptor < 0 ? std::nullopt : std::optional(adopt(descriptor, path));
}

// Most volumes ignore case, and /Users is also /System/Volumes/Data/Users. A file keeps the name
// that it was given, since the system could answer with that of another hard link.
Path as_stored(const Path& real_path) {
  const File directory = adopt(open(real_path.c_str(), O_SEARCH | O_NOFOLLOW_ANY | O_CLOEXEC), {});
  std::array<char, PATH_MAX> stored{};
  if (fcntl(descriptor_of(directory), F_GETPATH, stored.data()) == 0) {
    return stored.data();
  }
  return real_path.has_relative_path() && real_path.has_parent_path()
             ? as_stored(real_path.parent_path()) / real_path.filename()
             : real_path;
}

}  // namespace blobcheck::platform
