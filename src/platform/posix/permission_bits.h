#pragma once

#include <bit>
#include <cstdint>

#include "platform/file.h"
#include "platform/permission.h"

// What another user may do, judged by mode bits and that user's groups. ACLs are not read.
namespace blobcheck::platform {

struct Owner {
  std::uint32_t user = 0;
  std::uint32_t group = 0;
};

// What an Ownership stands for here.
struct OwnerAndMode {
  Owner owner;
  std::uint32_t mode = 0;
};

inline Owner owner_of(const FileInfo& file) {
  return std::bit_cast<OwnerAndMode>(file.ownership).owner;
}

inline std::uint32_t mode_of(const FileInfo& file) {
  return std::bit_cast<OwnerAndMode>(file.ownership).mode;
}

// These answer false if this user may not, if the file system has no such thing, or if a container
// does not map the owner. They throw any other error.
bool try_set_owner(const File& file, Owner owner);
bool try_set_mode(const File& file, std::uint32_t mode);

// The group counts only for a user who has no account that lists their groups.
bool may(Owner who, Access access, const FileInfo& file);

// Whether someone who cannot read this file may have given it its name in this directory.
bool may_be_planted(const FileInfo& file, const FileInfo& directory);

}  // namespace blobcheck::platform
