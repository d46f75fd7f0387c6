#pragma once

#include <optional>
#include <string>

#include "base/path.h"

namespace blobcheck::platform {

// The 32 hex digits of a file in the format of machine-id(5), or nothing where it has none yet.
std::optional<std::string> machine_id_in(const Path& path);

}  // namespace blobcheck::platform
