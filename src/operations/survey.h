#pragma once

#include <cstdint>
#include <vector>

#include "repair/options.h"
#include "stores/catalogue.h"

namespace blobcheck::operations {

struct StoreSurvey {
  Path root;
  std::uint64_t bytes = 0;
  std::uint64_t recovery_bytes = 0;  // What `protect` would keep, once every model file is sealed.
  bool is_writable = false;
};

// The stores that are there. It reads no model, and has no deadline: it is for a person who waits.
std::vector<StoreSurvey> survey(const stores::Selection& selection,
                                const repair::ProtectOptions& options);

}  // namespace blobcheck::operations
