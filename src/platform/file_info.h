#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/path.h"
#include "domain/reading.h"
#include "domain/system_error.h"
#include "platform/permission.h"

namespace blobcheck::platform {

struct FileInfo {
  FileType type = FileType::special;
  FileIdentity identity;
  std::uint64_t device = 0;
  std::uint64_t hard_links = 0;
  Ownership ownership;

  [[nodiscard]] std::uint64_t size() const { return identity.size; }
  // FAT, exFAT and old ext keep hundredths of a second at best.
  [[nodiscard]] bool has_fine_times() const { return identity.ctime_ns % 10'000'000 != 0; }
  [[nodiscard]] bool is_same_file(const FileInfo& other) const {
    return device == other.device && identity.inode == other.identity.inode;
  }
  [[nodiscard]] bool is_unchanged(const FileInfo& earlier) const {
    return device == earlier.device && identity == earlier.identity;
  }
};

// These give nothing for an absent path, and throw where they cannot find out.
std::optional<FileInfo> info_of(const Path& path);
std::optional<FileInfo> link_info_of(const Path& path);

// Not even a symlink has that name. No where it cannot find out.
bool is_absent(const Path& path);

// These follow symlinks, and answer no where they cannot find out.
std::optional<FileInfo> info_if_known(const Path& path);
bool is_directory(const Path& path);
bool is_regular_file(const Path& path);
bool is_writable(const Path& path);

// Nothing if the path is not a symlink.
std::optional<Path> link_target(const Path& path);

}  // namespace blobcheck::platform
