#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace blobcheck::platform {

// Absolute, with no "." and no trailing slash. Links stay, unless a ".." must be resolved.
std::string absolute_path(const std::string& path);

// With links resolved as far as the path exists.
std::string resolved_path(const std::string& path);

// Where a link points, with the folder resolved but not the name. Nothing if the path is no link.
std::optional<std::string> link_destination(const std::string& path);

// `path` relative to `folder`, if it lies below it. Neither is resolved.
std::optional<std::string> path_below(const std::string& folder, const std::string& path);

// The first folder on the way to `path` that this user may not enter, or else `path` itself.
std::string obstacle_on(const std::string& path);

// A rename works only between folders for which this is equal.
std::uint64_t mount_of(const std::string& folder);

}  // namespace blobcheck::platform
