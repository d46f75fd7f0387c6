#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/history.h"
#include "operations/runtime.h"

namespace blobcheck::operations {

struct StatusRequest {
  std::vector<Path> configured;
  std::optional<Path> state_of_service;  // Its history counts too.
  std::vector<std::string> repeated_options;
};

// How things stand, from the history. It reads no model, changes nothing, and returns within a few
// seconds even if a store hangs.
Status status(const Runtime& runtime, const StatusRequest& request);

}  // namespace blobcheck::operations
