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

// A thread's heap starts with this much, and from there grows by one system call for each page.
void prefer_fewer_requests_for_memory() {
  constexpr std::size_t kAmpleThreads = 1024;
  if (threads_that_fit() >= kAmpleThreads) {
    mallopt(M_TOP_PAD, 16 << 20);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  }
}

}  // namespace blobcheck::platform
