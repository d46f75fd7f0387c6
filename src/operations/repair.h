#pragma once

#include "operations/check.h"

namespace blobcheck::operations {

// Throws BadRequest for a model that no store has, and for a source that is not there.
Report repair(const Runtime& runtime, const Request& request, const Call& call = {});

}  // namespace blobcheck::operations
