#include "platform/limits.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include "base/units.h"

namespace blobcheck::platform {
namespace {

// What glibc's malloc reserves for each thread that allocates.
constexpr std::size_t kArenaBytes = 64 * kMiB;
// The rest is for buffers, mappings and the listing.
constexpr std::size_t kShareForThreads = 4;

std::size_t default_stack_bytes() {
  std::size_t bytes = 8 * kMiB;
  if (pthread_attr_t attributes; pthread_attr_init(&attributes) == 0) {
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
  }
  return bytes;
}

}  // namespace

std::size_t open_file_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

std::size_t threads_that_fit() {
  rlim_t room = RLIM_INFINITY;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      room = std::min(room, limit.rlim_cur);
    }
  }
  if (room == RLIM_INFINITY) {
    return std::numeric_limits<int>::max();
  }
  return std::max<std::size_t>(1, room / kShareForThreads / (default_stack_bytes() + kArenaBytes));
}

}  // namespace blobcheck::platform
