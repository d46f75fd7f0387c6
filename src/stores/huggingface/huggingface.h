#pragma once

#include "stores/kind.h"

namespace blobcheck::stores::huggingface {

// The hub cache, and the folders that `hf download --local-dir` writes.
StoreKind kind();

}  // namespace blobcheck::stores::huggingface
