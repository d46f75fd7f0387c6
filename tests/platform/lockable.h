#pragma once

#include "platform/lock_file.h"
#include "support/scratch.h"

namespace blobcheck::platform {

struct Lockable : test::Scratch {
  [[nodiscard]] std::optional<LockFile> try_lock() const {
    return LockFile::try_lock(Directory::open(path()), "lock");
  }
};

}  // namespace blobcheck::platform
