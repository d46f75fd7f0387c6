#pragma once

#include "domain/seal.h"
#include "operations/check.h"

namespace blobcheck::operations {

struct SealRequest {
  Path directory;
  bool update = false;  // Renews the lines of changed files, and drops those of absent ones.
  ReadOptions reading;
};

// After a stop, it still records the files that it has read.
SealReport seal(const Runtime& runtime, const SealRequest& request, const Call& call = {});

}  // namespace blobcheck::operations
