#pragma once

#include <cstdint>
#include <optional>

#include "base/path.h"

namespace blobcheck::platform {

// Absolute, with no "." and no trailing slash. Symlinks stay, unless a ".." must be resolved.
Path absolute_path(const Path& path);

// With symlinks resolved as far as the path exists.
Path resolved_path(const Path& path);

// Where a symlink points, with the directory resolved but not the name. Nothing if the path is not
// a symlink.
std::optional<Path> link_destination(const Path& path);

// The first directory on the way to `path` that this user may not enter, or else `path` itself.
Path obstacle_on(const Path& path);
// Whether this user may not enter the directory, or one on the way to it.
bool is_closed(const Path& directory);

// A rename works only between directories for which this is equal.
std::uint64_t mount_of(const Path& directory);

}  // namespace blobcheck::platform
