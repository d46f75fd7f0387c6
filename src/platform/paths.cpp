#include "platform/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/filesystem/operations.hpp>

#include "platform/error.h"
#include "platform/file_info.h"
#include "base/text.h"

namespace blobcheck::platform {

namespace fs = boost::filesystem;

std::string absolute_path(const std::string& path) {
  boost::system::error_code error;
  const fs::path whole = path.starts_with('/') ? fs::path(path) : fs::current_path(error) / path;
  std::string result = "/";
  for (const std::string_view part : split(whole.native(), '/')) {
    if (part == "..") {
      result = parent_of(resolved_path(result));
    } else if (part != ".") {
      result = join_path(result, part);
    }
  }
  return error ? path : result;
}

std::string resolved_path(const std::string& path) {
  boost::system::error_code error;
  const fs::path resolved = fs::weakly_canonical(path, error);
  return error ? path : resolved.string();
}

std::optional<std::string> link_destination(const std::string& path) {
  const auto target = link_target(path);
  if (!target) {
    return std::nullopt;
  }
  const std::string whole =
      absolute_path(target->starts_with('/') ? *target : join_path(parent_of(path), *target));
  return join_path(resolved_path(parent_of(whole)), base_name(whole));
}

std::optional<std::string> path_below(const std::string& folder, const std::string& path) {
  const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
  if (!path.starts_with(prefix)) {
    return std::nullopt;
  }
  return path.substr(prefix.size());
}

std::string obstacle_on(const std::string& path) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    std::string folder = path.substr(0, slash);
    if (access(folder.c_str(), X_OK) != 0 && errno == EACCES) {
      return folder;
    }
  }
  return path;
}

std::uint64_t mount_of(const std::string& folder) {
  const auto info = info_of(folder);
  if (!info) {
    throw Error("look at", folder, ENOENT);
  }
  // A bind mount shares its device, and a btrfs subvolume its mount, so both count.
  struct statx status {};
  const bool has_id = statx(AT_FDCWD, folder.c_str(), 0, STATX_MNT_ID, &status) == 0 &&
                      (status.stx_mask & STATX_MNT_ID) != 0;
  return info->device ^ (has_id ? status.stx_mnt_id << 40U : 0);
}

}  // namespace blobcheck::platform
