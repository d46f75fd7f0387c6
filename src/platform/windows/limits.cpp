#include "platform/limits.h"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "platform/windows/calls.h"

namespace blobcheck::platform {

// Of one processor group, which has at most 64.
std::size_t usable_cpus() {
  DWORD_PTR ours = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &ours, &all);
  const DWORD in_group = GetActiveProcessorCount(0);
  return std::max<std::size_t>(1, ours != 0 ? static_cast<DWORD>(std::popcount(ours)) : in_group);
}

// Windows allows millions, and this is more than any plan uses.
std::size_t open_file_limit() {
  return 65536;
}

std::size_t threads_that_fit() {
  return std::numeric_limits<int>::max();
}

void return_free_memory() {
  _heapmin();
}

// All threads share one heap already.
void prefer_less_memory() {}

void prefer_fewer_requests_for_memory() {}

}  // namespace blobcheck::platform
