#pragma once

#include "operations/call.h"
#include "operations/request.h"
#include "operations/runtime.h"

namespace blobcheck::operations {

// Throws BadRequest for a model that no store has.
Report check(const Runtime& runtime, const Request& request, const Call& call = {});

}  // namespace blobcheck::operations
