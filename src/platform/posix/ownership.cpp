#include "platform/ownership.h"

#include <sys/stat.h>

#include "base/store_path.h"
#include "platform/paths.h"
#include "platform/posix/accounts.h"
#include "platform/posix/permission_bits.h"
#include "platform/posix/sharing.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::platform {

bool is_administrator() {
  return is_root();
}

void inherit_access(const File& file, const FileInfo& directory,
                    const std::optional<FileInfo>& replaced) {
  const bool replaces_file = replaced && replaced->type == FileType::regular;
  const bool keeps_owner = replaces_file && owner_of(*replaced).user != kRootUser;
  const Owner owner = owner_of(keeps_owner ? *replaced : directory);
  std::uint32_t mode = S_IRUSR;
  mode |= replaces_file ? mode_of(*replaced) & 0666U : mode_of(directory) & 0644U;
  if (!try_set_owner(file, owner) && owner_of(file.info()).user != owner.user) {
    // The server can then read it only through its group, or as anyone.
    const bool has_group = try_set_owner(file, {current_user(), owner.group});
    if (!has_group && is_shared(directory)) {
      try_set_owner(file, {current_user(), owner_of(directory).group});
    }
    mode |= S_IRGRP | (has_group ? mode_of(directory) & S_IROTH : S_IROTH);
  }
  try_set_mode(file, mode);
}

void keep_as_private_as(const File& copy, const File& original) {
  const std::uint32_t group = owner_of(copy.info()).group;
  bool is_for_all = true;
  bool is_for_group = true;
  const auto pass = [&](const FileInfo& info, std::uint32_t of_group, std::uint32_t of_others) {
    const std::uint32_t mode = mode_of(info);
    is_for_all &= (mode & of_others) != 0;
    is_for_group &= (mode & (owner_of(info).group == group ? of_group : of_others)) != 0;
  };
  pass(original.info(), S_IRGRP, S_IROTH);
  for (Path place = resolved_path(original.path()); place.has_relative_path();) {
    place = place.parent_path();
    pass(info_if_known(place).value_or(FileInfo()), S_IXGRP, S_IXOTH);
  }
  try_set_mode(copy, mode_of(copy.info()) &
                         (0600U | (is_for_group ? 0060U : 0U) | (is_for_all ? 0004U : 0U)));
}

void keep_private_like_cp(const File& copy, const FileInfo& original,
                          const std::vector<FileInfo>& directories) {
  std::uint32_t allowed = 0600U | mode_of(original);
  for (const FileInfo& directory : directories) {
    allowed &= 0700U | ((mode_of(directory) & S_IXGRP) != 0 ? 0070U : 0U) |
               ((mode_of(directory) & S_IXOTH) != 0 ? 0007U : 0U);
  }
  try_set_mode(copy, mode_of(copy.info()) & allowed);
}

void keep_executable(const File& copy, const FileInfo& original) {
  const std::uint32_t mode = mode_of(copy.info()) & 0777U;
  if (const std::uint32_t added = (mode >> 2U) & mode_of(original) & 0111U; added != 0) {
    try_set_mode(copy, mode | added);
  }
}

namespace {

constexpr std::uint32_t kAllRights = 07777U;

std::uint32_t mode_outside(const FileInfo& info, const Path& origin, const Path& destination) {
  const Path real_destination = resolved_path(destination);
  std::uint32_t mode = mode_of(info) & kAllRights;
  for (Path place = resolved_path(origin);
       place.has_relative_path() && !StorePath::within(place, real_destination);
       place = place.parent_path()) {
    const auto directory = info_if_known(place);
    if (!directory) {
      continue;
    }
    const bool has_same_group = owner_of(*directory).group == owner_of(info).group;
    if ((mode_of(*directory) & S_IXOTH) == 0) {
      mode &= ~std::uint32_t{S_IRWXO};
    }
    if ((mode_of(*directory) & (has_same_group ? S_IXGRP : S_IXOTH)) == 0) {
      mode &= ~std::uint32_t{S_IRWXG};
    }
  }
  return mode;
}

}  // namespace

bool keep_private_outside(const File& file, const Path& origin, const Path& destination) {
  const FileInfo info = file.info();
  const std::uint32_t mode = mode_outside(info, origin, destination);
  return mode == (mode_of(info) & kAllRights) || try_set_mode(file, mode);
}

bool keep_private_outside(const Directory& origin, const std::string& name,
                          const Path& destination) {
  const auto info = origin.info(name);
  if (!info || mode_outside(*info, origin.path(), destination) == (mode_of(*info) & kAllRights)) {
    return true;
  }
  const File file = open_guarded(origin.path_to(name));
  return file.info().is_same_file(*info) && keep_private_outside(file, origin.path(), destination);
}

bool may_copy_into(const FileInfo& directory, const FileInfo& file) {
  return !is_root() || may(owner_of(directory), Access::read, file);
}

bool may_change_on_word_of(const FileInfo& author, const FileInfo& directory) {
  const std::uint32_t user = owner_of(author).user;
  return !is_root() || user == kRootUser || user == owner_of(directory).user;
}

bool others_can_replace(const Path& path) {
  for (const Path& way : {path, resolved_path(path)}) {
    bool has_inner = false;
    for (Path place = way; place.has_relative_path(); place = place.parent_path()) {
      const auto info = info_if_known(place);
      if (!info) {
        continue;
      }
      const Owner owner = owner_of(*info);
      const std::uint32_t mode = mode_of(*info);
      // In /tmp anyone can add a name, but only its owner can take one away.
      const bool is_open = ((mode & S_IWOTH) != 0 || ((mode & S_IWGRP) != 0 && owner.group != 0)) &&
                           !(has_inner && (mode & S_ISVTX) != 0);
      if (is_open || (owner.user != kRootUser && owner.user != current_user())) {
        return true;
      }
      has_inner = true;
    }
  }
  return false;
}

std::vector<std::string> command_prefix_as_owner_of(const Path& path) {
  std::optional<FileInfo> nearest;
  for (Path place = path; !nearest && !place.empty(); place = place.parent_path()) {
    nearest = info_if_known(place);
  }
  const std::uint32_t user = nearest ? owner_of(*nearest).user : kRootUser;
  if (user == kRootUser || user == current_user()) {
    return {"sudo"};
  }
  return {"sudo", "-u", user_name(user)};
}

}  // namespace blobcheck::platform
