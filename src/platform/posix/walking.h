#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/file.h"

// What a SafePathWalk needs and POSIX lacks. Each system that builds on posix/ has a walking.cpp.
namespace blobcheck::platform {

// For open(2) of a directory that is only to be passed through, which takes no permission to read
// it.
int walking_flags();

enum class Links : std::uint8_t { stay, are_followed };

struct Reached {
  File file;  // Good for walking on from a directory and for reading a symlink. Else it may not be
              // open.
  FileInfo info;
};

// Sets off an automount, and opens no device or pipe. Nothing if the entry is absent. Its errors
// name the whole route, as the directory's do.
std::optional<Reached> look_up(const File& directory, const std::string& name, Links links);
Path target_of(const File& link);

enum class LinkKind : std::uint8_t {
  ordinary,
  kernels_own,  // Such as /proc/self.
  open_file,    // Such as /proc/1/root or /proc/self/fd/0, which do not stand for a path.
};

LinkKind kind_of_link(const File& link, const FileInfo& directory);
// Whether the entries of a directory are this process's open files, though they are not symlinks.
bool shows_own_open_files(const FileInfo& directory);

// Nothing if there is a symlink on the way, or the kernel or a sandbox lacks the call.
std::optional<File> open_without_links(const Path& path, int flags);

// Where a directory has several spellings, the one that the system gives. The path has no symlink
// in it.
Path as_stored(const Path& real_path);

}  // namespace blobcheck::platform
