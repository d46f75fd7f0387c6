#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/directory.h"

namespace blobcheck::platform {

// Finds out what a file system can hold by trying, since neither a FUSE mount nor a share says. It
// works in a hidden directory that goes with it, and writes no data. Throws Error.
class FileSystemProbe {
 public:
  enum class Fit : std::uint8_t { fits, is_refused, is_taken };

  explicit FileSystemProbe(const Path& directory);
  FileSystemProbe(const FileSystemProbe&) = delete;
  FileSystemProbe& operator=(const FileSystemProbe&) = delete;
  ~FileSystemProbe();

  [[nodiscard]] const Directory& directory() const { return parent_; }
  [[nodiscard]] bool has_symlinks() const;
  [[nodiscard]] bool allows_size(std::uint64_t size) const;
  [[nodiscard]] bool can_reflink(const File& source) const;
  // `is_taken` if it stands for a name that was tried before in the same group.
  [[nodiscard]] Fit try_name(std::size_t group, const std::string& name) const;

 private:
  [[nodiscard]] File new_file() const;

  Directory parent_;
  std::string name_;
  std::optional<Directory> own_;
};

// For the systems' own code: whether the file system lets this file grow to that size.
bool can_grow_to(const File& file, std::uint64_t size);

}  // namespace blobcheck::platform
