#include <malloc.h>

#include "platform/limits.h"

namespace blobcheck::platform {

void return_free_memory() {
  malloc_trim(0);
}

void prefer_less_memory() {
  mallopt(M_ARENA_MAX, 2);               // NOLINT(concurrency-mt-unsafe): no thread has started.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace blobcheck::platform
