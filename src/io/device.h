#pragma once

#include <cstdint>
#include <string>

namespace blobcheck::io {

struct Device {
  bool rotates = false;
  // Network and FUSE mounts, where a file can change without its times showing it here.
  bool is_remote = false;
};

Device device_under(const std::string& path, std::uint64_t device_number);

// Whether the block device with this folder in sysfs has platters. Virtual disks claim to have
// them, so the flag counts only for real hardware.
bool really_rotates(const std::string& sysfs_folder);

}  // namespace blobcheck::io
