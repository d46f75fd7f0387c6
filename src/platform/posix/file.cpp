#include "platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::platform {

File::~File() {
  if (handle_ != Handle::none) {
    close(descriptor_of(*this));
  }
}

File File::open_to_read(const Path& path) {
  const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  return adopt(checked(Operation::open, path, [&] { return open(path.c_str(), flags); }), path);
}

FileInfo File::info() const {
  struct stat status {};
  checked(Operation::examine, path_, [&] { return fstat(descriptor_of(*this), &status); });
  return info_from(status);
}

std::size_t File::read_some(std::span<std::byte> buffer, std::uint64_t offset) const {
  return static_cast<std::size_t>(checked(Operation::read, path_, [&] {
    return pread(descriptor_of(*this), buffer.data(), buffer.size(), static_cast<off_t>(offset));
  }));
}

void File::write(std::span<const std::byte> bytes, std::uint64_t offset) const {
  while (!bytes.empty()) {
    const auto count = static_cast<std::size_t>(checked(Operation::write, path_, [&] {
      return pwrite(descriptor_of(*this), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    }));
    if (count == 0) {
      throw ErrnoError(Operation::write, path_, ENOSPC);
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::resize(std::uint64_t size) const {
  checked(Operation::resize, path_,
          [&] { return ftruncate(descriptor_of(*this), static_cast<off_t>(size)); });
}

void File::sync() const {
  sync_to_medium(*this);
}

std::optional<std::string> read_file_or_pipe(const Path& path, std::uint64_t limit) {
  const File file = open_guarded(path);
  if (file.info().type != FileType::pipe) {
    return file.read_all(limit);
  }
  fcntl(descriptor_of(file), F_SETFL, 0);
  std::string bytes;
  std::array<char, 65536> buffer;
  while (const ssize_t count = checked(Operation::read, path, [&] {
           return read(descriptor_of(file), buffer.data(), buffer.size());
         })) {
    if (bytes.append(buffer.data(), static_cast<std::size_t>(count)).size() > limit) {
      return std::nullopt;
    }
  }
  return bytes;
}

}  // namespace blobcheck::platform
