#pragma once

#include <cstddef>
#include <optional>

#include "base/path.h"

namespace blobcheck::platform {

// The tightest quota on the way up from this process's cgroup, in CPUs, rounded up.
// `system_root` stands for "/".
std::optional<std::size_t> cgroup_cpu_quota(const Path& system_root);

}  // namespace blobcheck::platform
