#include "platform/file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "platform/error.h"
#include "platform/route.h"

namespace blobcheck::platform {

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

File File::open_to_read(const std::string& path, int extra_flags) {
  const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | extra_flags;
  return {checked("open", path, [&] { return open(path.c_str(), flags); }), path};
}

FileInfo File::info() const {
  struct stat status {};
  checked("look at", path_, [&] { return fstat(descriptor_, &status); });
  return FileInfo::from(status);
}

std::size_t File::read_some(std::span<std::byte> buffer, std::uint64_t offset) const {
  return static_cast<std::size_t>(checked("read", path_, [&] {
    return pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
  }));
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

void File::write(std::span<const std::byte> bytes, std::uint64_t offset) const {
  while (!bytes.empty()) {
    const auto count = static_cast<std::size_t>(checked("write", path_, [&] {
      return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    }));
    if (count == 0) {
      throw Error("write", path_, ENOSPC);
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::resize(std::uint64_t size) const {
  checked("resize", path_, [&] { return ftruncate(descriptor_, static_cast<off_t>(size)); });
}

bool File::reflink_from(const File& source) const {
  return ioctl(descriptor_, FICLONE, source.descriptor_) == 0;
}

void File::set_owner(Owner owner) const {
  checked("set the owner of", path_, [&] { return fchown(descriptor_, owner.user, owner.group); });
}

void File::set_mode(std::uint32_t mode) const {
  checked("set the mode of", path_, [&] { return fchmod(descriptor_, mode); });
}

void File::sync() const {
  checked("sync", path_, [&] { return fsync(descriptor_); });
}

std::optional<std::string> read_file_or_pipe(const std::string& path, std::uint64_t limit) {
  const File file = open_guarded(path);
  if (file.info().type != FileType::pipe) {
    return file.read_all(limit);
  }
  fcntl(file.descriptor(), F_SETFL, 0);
  std::string bytes;
  std::array<char, 65536> buffer;
  while (const ssize_t count = checked(
             "read", path, [&] { return read(file.descriptor(), buffer.data(), buffer.size()); })) {
    if (bytes.append(buffer.data(), static_cast<std::size_t>(count)).size() > limit) {
      return std::nullopt;
    }
  }
  return bytes;
}

std::optional<std::string> read_if_possible(const std::string& path, std::uint64_t limit) {
  try {
    return is_regular_file(path) ? open_guarded(path).read_all(limit) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace blobcheck::platform
