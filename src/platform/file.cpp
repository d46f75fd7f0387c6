#include "platform/file.h"

#include <utility>

#include "platform/error.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::platform {

File::File(File&& other) noexcept
    : handle_(std::exchange(other.handle_, Handle::none)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(handle_, other.handle_);
  std::swap(path_, other.path_);
  return *this;
}

File File::shown_as(Path path) && {
  return {std::exchange(handle_, Handle::none), std::move(path)};
}

std::optional<FileInfo> File::read_into(std::span<std::byte> buffer) const {
  const FileInfo found = info();
  const bool fits = found.type == FileType::regular && found.size() < buffer.size();
  if (fits && read_some(buffer.first(found.size() + 1), 0) == found.size()) {
    return found;
  }
  return std::nullopt;
}

std::size_t File::read(std::span<std::byte> buffer, std::uint64_t offset) const {
  std::size_t filled = 0;
  for (std::size_t count = 1; count > 0 && filled < buffer.size(); filled += count) {
    count = read_some(buffer.subspan(filled), offset + filled);
  }
  return filled;
}

std::optional<std::string> File::read_all(std::uint64_t limit) const {
  const std::uint64_t expected = info().size();
  if (expected > limit) {
    return std::nullopt;
  }
  // Files under /proc claim to be empty, and others may grow, so read on to the end.
  std::string bytes(expected + 256, '\0');
  for (std::size_t filled = 0; filled <= limit;) {
    if (filled == bytes.size()) {
      bytes.resize(filled * 2);
    }
    const std::size_t count =
        read_some(std::as_writable_bytes(std::span(bytes)).subspan(filled), filled);
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += count;
  }
  return std::nullopt;
}

std::optional<std::string> read_if_possible(const Path& path, std::uint64_t limit) {
  try {
    return platform::is_regular_file(path) ? open_guarded(path).read_all(limit) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace blobcheck::platform
