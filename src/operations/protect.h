#pragma once

#include "operations/check.h"

namespace blobcheck::operations {

// A check that then keeps what it takes to repair. Throws BadRequest for a model that no store has.
Report protect(const Runtime& runtime, const Request& request, const Call& call = {});

}  // namespace blobcheck::operations
