// The answers for what only Linux has: leases and mergerfs.

#include "platform/posix/pool.h"
#include "platform/writers.h"

namespace blobcheck::platform {

Writers writers_of(const File& /*opened_to_read*/) {
  return Writers::unknown;
}

Writers writers_of(const Path& /*path*/) {
  return Writers::unknown;
}

bool is_in_pool(const File& /*directory*/) {
  return false;
}

BranchDirectory extend_to_branch_of(const File& /*from*/, const std::string& /*name*/,
                                    const File& /*to*/) {
  return BranchDirectory::no_pool;
}

}  // namespace blobcheck::platform
