// With SHIM_APPLE_FAT, the watched files behave as on FAT or exFAT under macOS: each new NAME gets
// an AppleDouble companion, ._NAME, which follows it; times are coarse; there are no hard links;
// and an empty file has another inode number at each look.

#pragma once

#include <string>

namespace blobcheck::shim::apple_fat {

bool holds(const std::string& path);

// These do nothing for a path that the volume does not hold.
void add_companion(const std::string& path);
void remove_companion(const std::string& path);
void move_companion(const std::string& from, const std::string& to);
// Takes a struct stat.
void adjust_status(const std::string& path, void* status);

}  // namespace blobcheck::shim::apple_fat
