#include "platform/ownership.h"

#include <sys/stat.h>

#include "platform/posix/accounts.h"
#include "platform/posix/permission_bits.h"
#include "platform/posix/sharing.h"

namespace blobcheck::platform {

bool is_administrator() {
  return is_root();
}

void inherit_access(const File& file, const FileInfo& folder,
                    const std::optional<FileInfo>& replaced) {
  const bool replaces_file = replaced && replaced->type == FileType::regular;
  const bool keeps_owner = replaces_file && owner_of(*replaced).user != kRootUser;
  const Owner owner = owner_of(keeps_owner ? *replaced : folder);
  std::uint32_t mode = S_IRUSR;
  mode |= replaces_file ? mode_of(*replaced) & 0666U : mode_of(folder) & 0644U;
  if (!try_set_owner(file, owner) && owner_of(file.info()).user != owner.user) {
    // The server can then read it only through its group, or as anyone.
    const bool has_group = try_set_owner(file, {current_user(), owner.group});
    if (!has_group && is_shared(folder)) {
      try_set_owner(file, {current_user(), owner_of(folder).group});
    }
    mode |= S_IRGRP | (has_group ? mode_of(folder) & S_IROTH : S_IROTH);
  }
  try_set_mode(file, mode);
}

bool may_copy_into(const FileInfo& folder, const FileInfo& file) {
  return !is_root() || may(owner_of(folder), Access::read, file);
}

bool may_change_on_word_of(const FileInfo& author, const FileInfo& folder) {
  const std::uint32_t user = owner_of(author).user;
  return !is_root() || user == kRootUser || user == owner_of(folder).user;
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
