#pragma once

#include "stores/kind.h"

namespace blobcheck::stores::registry {

// What the CNCF Distribution registry keeps on a file system.
StoreKind kind();

}  // namespace blobcheck::stores::registry
