#pragma once

#include <cstdint>
#include <string>

#include "platform/file.h"

// A pool shows the directories of several disks, its branches, as one file system. A file is on one
// branch, and a rename or a link may fail with EXDEV unless the new directory is on that branch
// too.
namespace blobcheck::platform {

// Only one that this user or root has mounted counts.
bool is_in_pool(const File& directory);

enum class BranchDirectory : std::uint8_t { no_pool, present, out_of_reach };

// Sees that the directory `to` is on each branch that has the entry `name` of the directory `from`.
// It makes only directories, with the owner and mode that the pool shows for them.
BranchDirectory extend_to_branch_of(const File& from, const std::string& name, const File& to);

}  // namespace blobcheck::platform
