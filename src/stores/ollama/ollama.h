#pragma once

#include "stores/kind.h"

namespace blobcheck::stores::ollama {

StoreKind kind();

// For a blobs/ directory with Ollama's blobs in it and no manifest beside it.
Message warning_of_pruning(const Path& blobs);

}  // namespace blobcheck::stores::ollama
