#include "platform/permission.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "platform/process.h"

namespace blobcheck::platform {
namespace {

bool is_in_group(Owner who, std::uint32_t group) {
  // The answer may come over the network, and a store may have thousands of links.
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
  return type == FileType::folder ? bits | S_IXOTH : bits;
}

}  // namespace

bool may(Owner who, Access access, const FileInfo& file) {
  if (who.user == 0 || who.user == file.owner.user) {
    return true;  // An owner can change the mode.
  }
  if (access == Access::change && (file.mode & S_ISVTX) != 0) {
    return false;
  }
  const std::uint32_t bits = bits_for(access, file.type);
  const bool group_may = ((file.mode >> 3U) & bits) == bits;
  const bool others_may = (file.mode & bits) == bits;
  return group_may != others_may && is_in_group(who, file.owner.group) ? group_may : others_may;
}

bool may_be_planted(const FileInfo& file, const FileInfo& folder) {
  if (file.type == FileType::folder || file.hard_links <= 1 || (file.mode & S_IROTH) != 0) {
    return false;
  }
  if (!may(folder.owner, Access::read, file) || (folder.mode & S_IWOTH) != 0) {
    return true;
  }
  // Many systems give each user a group of their own, and let it write.
  const bool is_owners_own = file.owner.user == folder.owner.user && file.owner.user != 0;
  const bool group_reads = file.owner.group == folder.owner.group && (file.mode & S_IRGRP) != 0;
  return (folder.mode & S_IWGRP) != 0 && folder.owner.group != 0 && !is_owners_own && !group_reads;
}

}  // namespace blobcheck::platform
