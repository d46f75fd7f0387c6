#pragma once

#include <cstdint>

#include "base/path.h"

namespace blobcheck::platform {

struct Device {
  bool rotates = false;
  // Network and FUSE mounts, where a file can change without its times showing it here.
  bool is_remote = false;
  // File systems in memory, where a write through a mapping moves no time, and read-only images,
  // where another image may have the same times.
  bool hides_changes = false;
  // It accepts direct reads, and may still answer them from a cache of its own.
  bool caches_direct_reads = false;
};

Device device_under(const Path& path, std::uint64_t device_number);

// Whether this file's bytes may change under the same times, though its Device does not say so.
// Yes where it cannot find out.
bool file_hides_changes(const Path& path);

}  // namespace blobcheck::platform
