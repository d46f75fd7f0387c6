#include "platform/posix/permission_bits.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "platform/posix/accounts.h"
#include "platform/posix/calls.h"

namespace blobcheck::platform {
namespace {

bool is_in_group(Owner who, std::uint32_t group) {
  // The answer may come over the network, and a store may have thousands of symlinks.
  static std::mutex mutex;
  static std::map<std::uint32_t, std::vector<std::uint32_t>> known;
  const std::lock_guard lock(mutex);
  const auto [place, is_new] = known.try_emplace(who.user);
  std::vector<std::uint32_t>& groups = place->second;
  if (is_new) {
    groups = groups_of(who.user);
  }
  return groups.empty() ? group == who.group && group != 0
                        : std::find(groups.begin(), groups.end(), group) != groups.end();
}

std::uint32_t bits_for(Access access, FileType type) {
  if (access == Access::enter) {
    return S_IXOTH;
  }
  const std::uint32_t bits = access == Access::read ? S_IROTH : S_IWOTH;
  return type == FileType::directory ? bits | S_IXOTH : bits;
}

template <typename Call>
bool unless_refused(Operation operation, const File& file, const Call& call) {
  if (uninterrupted(call) == 0) {
    return true;
  }
  if (errno != EPERM && errno != EINVAL && !is_unsupported(errno)) {
    throw ErrnoError(operation, file.path(), errno);
  }
  return false;
}

}  // namespace

bool try_set_owner(const File& file, Owner owner) {
  return unless_refused(Operation::set_owner, file,
                        [&] { return fchown(descriptor_of(file), owner.user, owner.group); });
}

bool try_set_mode(const File& file, std::uint32_t mode) {
  return unless_refused(Operation::set_mode, file,
                        [&] { return fchmod(descriptor_of(file), static_cast<mode_t>(mode)); });
}

bool may(Owner who, Access access, const FileInfo& file) {
  if (who.user == kRootUser || who.user == owner_of(file).user) {
    return true;  // An owner can change the mode.
  }
  if (access == Access::change && (mode_of(file) & S_ISVTX) != 0) {
    return false;
  }
  const std::uint32_t bits = bits_for(access, file.type);
  const bool group_may = ((mode_of(file) >> 3U) & bits) == bits;
  const bool others_may = (mode_of(file) & bits) == bits;
  return group_may != others_may && is_in_group(who, owner_of(file).group) ? group_may : others_may;
}

bool may_be_planted(const FileInfo& file, const FileInfo& directory) {
  if (file.type == FileType::directory || file.hard_links <= 1 || (mode_of(file) & S_IROTH) != 0) {
    return false;
  }
  if (!may(owner_of(directory), Access::read, file) || (mode_of(directory) & S_IWOTH) != 0) {
    return true;
  }
  // Many systems give each user a group of their own, and let it write.
  const bool is_owners_own =
      owner_of(file).user == owner_of(directory).user && owner_of(file).user != kRootUser;
  const bool group_reads =
      owner_of(file).group == owner_of(directory).group && (mode_of(file) & S_IRGRP) != 0;
  return (mode_of(directory) & S_IWGRP) != 0 && owner_of(directory).group != 0 && !is_owners_own &&
         !group_reads;
}

}  // namespace blobcheck::platform
