#pragma once

#include <optional>
#include <string>

namespace blobcheck::platform {

// What distinguishes this machine from all others, or nothing where the system has no such thing
// yet. It is meant to be confidential, so show only a hash of it.
std::optional<std::string> machine_id();

}  // namespace blobcheck::platform
