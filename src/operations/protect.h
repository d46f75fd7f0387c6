#pragma once

#include "operations/check.h"
#include "repair/protection/protect.h"

namespace blobcheck::operations {

struct ProtectRequest {
  CheckRequest check;
  repair::ProtectOptions options;
  // As CheckRequest::repeated_options, for an advised repair alone.
  std::vector<std::string> repeated_options;
};

// A check that then keeps what it takes to repair. Throws BadRequest for a model that no store has.
Report protect(const Runtime& runtime, const ProtectRequest& request, const Call& call = {});

}  // namespace blobcheck::operations
