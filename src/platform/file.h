#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/path.h"
#include "platform/file_info.h"

namespace blobcheck::platform {

// An open file, and the path that its errors name.
class File {
 public:
  // The system's descriptor or handle, which means nothing outside platform/.
  enum class Handle : std::intptr_t { none = -1 };

  File(Handle handle, Path path) : handle_(handle), path_(std::move(path)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Never blocks, not even on a pipe.
  static File open_to_read(const Path& path);

  [[nodiscard]] Handle handle() const { return handle_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] FileInfo info() const;
  // The same file, whose errors name another path.
  [[nodiscard]] File shown_as(Path path) &&;

  // All of a regular file by one read, and how it stood just before, so that any change shows at
  // the next stat. Nothing if it is none, has another length by then, or leaves no byte to spare.
  [[nodiscard]] std::optional<FileInfo> read_into(std::span<std::byte> buffer) const;
  // One system call: it may give fewer bytes than there are, and gives 0 at the end.
  [[nodiscard]] std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) const;
  // Fewer only at the end of the file.
  [[nodiscard]] std::size_t read(std::span<std::byte> buffer, std::uint64_t offset) const;
  // Nothing if there are more than `limit` bytes.
  [[nodiscard]] std::optional<std::string> read_all(std::uint64_t limit) const;

  void write(std::span<const std::byte> bytes, std::uint64_t offset) const;
  void resize(std::uint64_t size) const;
  void sync() const;

 private:
  Handle handle_;
  Path path_;
};

// These two open as `open_guarded` does.

// Nothing if there are more than `limit` bytes. A pipe that nobody writes to is empty.
std::optional<std::string> read_file_or_pipe(const Path& path, std::uint64_t limit);

// Nothing if it is absent, unreadable, no regular file or over the limit.
std::optional<std::string> read_if_possible(const Path& path, std::uint64_t limit);

}  // namespace blobcheck::platform
