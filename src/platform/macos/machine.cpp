#include "platform/machine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mach-o/dyld.h>
#include <malloc/malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <thread>

#include "platform/limits.h"
#include "platform/paths.h"
#include "platform/user.h"

namespace blobcheck::platform {

std::optional<Path> path_of_this_program() {
  std::array<char, 4096> path{};
  std::uint32_t size = path.size();
  if (_NSGetExecutablePath(path.data(), &size) != 0) {
    return std::nullopt;
  }
  return resolved_path(absolute_path(path.data()));
}

std::optional<std::string> machine_id() {
  std::array<unsigned char, 16> id{};
  const timespec longest_wait{.tv_sec = 1};
  if (gethostuuid(id.data(), &longest_wait) != 0) {
    return std::nullopt;
  }
  return fmt::format("{:02x}", fmt::join(id, ""));
}

std::size_t usable_cpus() {
  return std::max(1U, std::thread::hardware_concurrency());
}

void return_free_memory() {
  malloc_zone_pressure_relief(nullptr, 0);
}

// This allocator takes its settings only from the environment, as the process starts.
void prefer_less_memory() {}

void prefer_fewer_requests_for_memory() {}

}  // namespace blobcheck::platform
