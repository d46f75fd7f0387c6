#pragma once

#include "stores/kind.h"

namespace blobcheck::stores::huggingface {

// The hub cache, and the directories that `hf download --local-dir` writes.
StoreKind kind();

}  // namespace blobcheck::stores::huggingface
