#pragma once

#include "stores/kind.h"

namespace blobcheck::stores::oci {

// An OCI image layout.
StoreKind kind();

}  // namespace blobcheck::stores::oci
