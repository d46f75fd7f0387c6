#pragma once

#include <cstddef>

namespace blobcheck::platform {

// The CPUs in this process's affinity mask, or fewer if it has a quota.
std::size_t usable_cpus();

std::size_t open_file_limit();

// How many threads a limit on the address space leaves ample room for: at least one, and a huge
// number if there is no limit.
std::size_t threads_that_fit();

// The allocator keeps what each thread has freed, which adds up in a process that runs for months.
void return_free_memory();
// Has it keep less from now on, at some cost in speed. Only a program's own code should ask.
void prefer_less_memory();
// Has it ask the system for room in large steps, unless this process's room is limited. Likewise.
void prefer_fewer_requests_for_memory();

}  // namespace blobcheck::platform
