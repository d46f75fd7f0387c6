#pragma once

#include <optional>
#include <string>

#include "base/path.h"

namespace blobcheck::platform {

// The 32 hex digits of machine-id(5), or nothing where the system has none yet. That page asks
// that they be kept confidential, so show only a hash of them.
std::optional<std::string> machine_id(const Path& path = "/etc/machine-id");

}  // namespace blobcheck::platform
