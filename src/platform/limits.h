#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/path.h"

namespace blobcheck::platform {

// The CPUs in this process's affinity mask, or fewer if its cgroup has a quota.
std::size_t usable_cpus();

// The tightest quota on the way up from this process's cgroup, in CPUs, rounded up.
// `system_root` stands for "/".
std::optional<std::size_t> cgroup_cpu_quota(const Path& system_root);

std::size_t open_file_limit();

// How many threads a limit on the address space leaves ample room for; huge if there is none.
std::size_t threads_that_fit();

}  // namespace blobcheck::platform
