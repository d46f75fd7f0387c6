#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/path.h"
#include "platform/file_info.h"

namespace blobcheck::platform {

// An open descriptor, and the path that its errors name.
class File {
 public:
  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Never blocks, not even on a pipe.
  static File open_to_read(const Path& path, int extra_flags = 0);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] FileInfo info() const;

  // One system call: it may give fewer bytes than there are, and gives 0 at the end.
  [[nodiscard]] std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) const;
  // Nothing if there are more than `limit` bytes.
  [[nodiscard]] std::optional<std::string> read_all(std::uint64_t limit) const;

  void write(std::span<const std::byte> bytes, std::uint64_t offset) const;
  void resize(std::uint64_t size) const;
  // Shares the other file's blocks. False where the file system cannot.
  [[nodiscard]] bool reflink_from(const File& source) const;
  void set_owner(Owner owner) const;
  void set_mode(std::uint32_t mode) const;
  void sync() const;

 private:
  int descriptor_;
  Path path_;
};

// These two open as `open_guarded` does.

// Nothing if there are more than `limit` bytes. A pipe that nobody writes to is empty.
std::optional<std::string> read_file_or_pipe(const Path& path, std::uint64_t limit);

// Nothing if it is absent, unreadable, no regular file or over the limit.
std::optional<std::string> read_if_possible(const Path& path, std::uint64_t limit);

}  // namespace blobcheck::platform
