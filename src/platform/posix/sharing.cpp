#include "platform/posix/sharing.h"

#include <sys/stat.h>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/permission_bits.h"

namespace blobcheck::platform {

bool is_shared(const FileInfo& directory) {
  constexpr std::uint32_t kLikeTmp = S_ISVTX | S_IWOTH;
  return (mode_of(directory) & S_IWGRP) != 0 && (mode_of(directory) & kLikeTmp) != kLikeTmp;
}

void share_like(const File& directory, const File& entry) {
  const FileInfo outer = directory.info();
  // With an ACL, the group's bits are only a mask, and the ACL says what is passed on.
  if (!is_shared(outer) || has_access_list(descriptor_of(directory))) {
    return;
  }
  const FileInfo inner = entry.info();
  const std::uint32_t group = owner_of(outer).group;
  const bool has_group =
      owner_of(inner).group == group || try_set_owner(entry, {owner_of(inner).user, group});
  const bool is_open_to_all = (mode_of(outer) & S_IWOTH) != 0;
  std::uint32_t passed_on = is_open_to_all ? S_IRWXG | S_IRWXO : 0;
  passed_on |= has_group ? S_IRWXG | S_ISGID | S_ISVTX : 0;
  passed_on &= mode_of(outer) & (inner.type == FileType::directory ? 07777U : 0666U);
  if ((mode_of(inner) & passed_on) != passed_on) {
    try_set_mode(entry, (mode_of(inner) & 07777U) | passed_on);
  }
}

}  // namespace blobcheck::platform
