#pragma once

#include "operations/check.h"
#include "repair/options.h"

namespace blobcheck::operations {

struct RepairRequest {
  CheckRequest check;  // Its `quarantine` moves aside what cannot be repaired.
  repair::RepairOptions options;
  // As CheckRequest::repeated_options, for an advised repair alone.
  std::vector<std::string> repeated_options;
};

// Throws BadRequest for a model that no store has, and for a source that is not there.
Report repair(const Runtime& runtime, const RepairRequest& request, const Call& call = {});

}  // namespace blobcheck::operations
