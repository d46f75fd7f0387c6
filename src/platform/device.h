#pragma once

#include <cstdint>
#include <string>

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

// What follows from a magic number of statfs(2) alone.
Device device_of_type(std::uint32_t magic);
Device device_under(const Path& path, std::uint64_t device_number);

// What tells an image or a file system in memory from a disk, where the type does not. An overlay
// shows only its own type, and each of its files may lie on another layer.
struct FileTraits {
  bool is_under_overlay = false;
  bool is_read_only = false;
  bool has_birth_time = false;
  bool has_whole_second_ctime = false;
  bool has_extent_map = false;  // Asked only under an overlay.
};

bool hides_changes(const FileTraits& traits);
// Yes where it cannot tell.
bool file_hides_changes(const Path& path);

// Whether the block device with this folder in sysfs has platters. Virtual disks claim to have
// them, so the flag counts only for real hardware.
bool really_rotates(const Path& sysfs_folder);

}  // namespace blobcheck::platform
