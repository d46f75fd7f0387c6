#pragma once

#include <cstdint>

#include "platform/device.h"

namespace blobcheck::platform {

// What follows from a magic number of statfs(2) alone.
Device device_of_type(std::uint32_t magic);

// What distinguishes an image or a file system in memory from a disk, where the type does not. An
// overlay shows only its own type, and each of its files may lie on another layer.
struct FileTraits {
  bool is_under_overlay = false;
  bool is_read_only = false;
  bool has_birth_time = false;
  bool has_whole_second_ctime = false;
  bool has_extent_map = false;  // Asked only under an overlay.
};

bool hides_changes(const FileTraits& traits);

// Whether the block device with this directory in sysfs has platters. Virtual disks claim to have
// them, so the flag counts only for real hardware.
bool really_rotates(const Path& sysfs_directory);

}  // namespace blobcheck::platform
