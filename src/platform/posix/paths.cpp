#include "platform/paths.h"

#include <unistd.h>

#include <boost/filesystem/operations.hpp>

#include "base/text.h"
#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/walking.h"

namespace blobcheck::platform {
namespace {

bool denies_entry(const Path& directory) {
  return access(directory.c_str(), X_OK) != 0 && errno == EACCES;
}

}  // namespace

Path absolute_path(const Path& path) {
  boost::system::error_code error;
  const Path whole = starts_at_root(path) ? path : boost::filesystem::current_path(error) / path;
  Path result = "/";
  for (const std::string_view name : split(whole.native(), '/')) {
    if (name == "..") {
      result = directory_above(resolved_path(result));
    } else if (name != ".") {
      result /= std::string(name);
    }
  }
  return error ? path : result;
}

Path resolved_path(const Path& path) {
  boost::system::error_code error;
  const Path resolved = boost::filesystem::weakly_canonical(path, error);
  return error ? path : as_stored(resolved);
}

std::optional<Path> link_target(const Path& path) {
  boost::system::error_code error;
  Path target = boost::filesystem::read_symlink(path, error);
  return error ? std::nullopt : std::optional(std::move(target));
}

std::optional<Path> link_destination(const Path& path) {
  const auto target = link_target(path);
  if (!target) {
    return std::nullopt;
  }
  const Path whole =
      absolute_path(starts_at_root(*target) ? *target : path.parent_path() / *target);
  return resolved_path(whole.parent_path()) / whole.filename();
}

Path obstacle_on(const Path& path) {
  Path directory;
  for (const Path& name : path.parent_path()) {
    if (denies_entry(directory /= name)) {
      return directory;
    }
  }
  return path;
}

bool is_closed(const Path& directory) {
  return denies_entry(directory);
}

std::uint64_t mount_of(const Path& directory) {
  const auto info = info_of(directory);
  if (!info) {
    throw ErrnoError(Operation::examine, directory, ENOENT);
  }
  // A bind mount shares its device, and a btrfs subvolume its mount, so both count.
  return info->device ^ (mount_id_of(directory) << 40U);
}

}  // namespace blobcheck::platform
