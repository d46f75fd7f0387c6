#pragma once

#include <cstdint>
#include <vector>

#include "platform/directory.h"

namespace blobcheck::platform {

struct NumberedEntry {
  Entry entry;
  std::uint64_t inode = 0;
};

// As `read_entries`, by readdir(3). It looks at no entry, so it sets off no automount.
std::vector<NumberedEntry> read_numbered_entries(const File& directory);

}  // namespace blobcheck::platform
