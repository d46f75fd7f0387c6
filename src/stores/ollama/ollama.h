#pragma once

#include "stores/kind.h"

namespace blobcheck::stores::ollama {

StoreKind kind();

}  // namespace blobcheck::stores::ollama
