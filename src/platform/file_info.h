#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "domain/reading.h"

struct stat;

namespace blobcheck::platform {

enum class FileType : std::uint8_t { regular, folder, link, pipe, special };

struct Owner {
  std::uint32_t user = 0;
  std::uint32_t group = 0;
};

struct FileInfo {
  FileType type = FileType::special;
  FileIdentity identity;
  std::uint64_t device = 0;
  std::uint64_t hard_links = 0;
  Owner owner;
  std::uint32_t mode = 0;

  static FileInfo from(const struct stat& status);

  [[nodiscard]] std::uint64_t size() const { return identity.size; }
  [[nodiscard]] bool is_same_file(const FileInfo& other) const {
    return device == other.device && identity.inode == other.identity.inode;
  }
  [[nodiscard]] bool is_unchanged(const FileInfo& earlier) const {
    return device == earlier.device && identity == earlier.identity;
  }
};

// These give nothing for an absent path, and throw where they cannot tell.
std::optional<FileInfo> info_of(const std::string& path);
std::optional<FileInfo> link_info_of(const std::string& path);
std::optional<FileInfo> info_at(int folder, const std::string& name, int flags,
                                const std::string& shown_path);

// These follow links, and answer no where they cannot tell.
std::optional<FileInfo> info_if_known(const std::string& path);
bool is_folder(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_writable(const std::string& path);

// Nothing if the path is no link.
std::optional<std::string> link_target(const std::string& path);

// "a folder", "a pipe".
std::string describe(FileType type);

}  // namespace blobcheck::platform
