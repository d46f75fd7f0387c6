#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/path.h"
#include "platform/device.h"
#include "platform/directory.h"
#include "platform/file_info.h"
#include "platform/mapping.h"

// Every read of a blob goes through these two interfaces, which is where tests inject faults.
namespace blobcheck::platform {

// Direct reads need buffers, offsets and lengths that are multiples of this.
constexpr std::size_t kPageBytes = 4096;

enum class ReadMode : std::uint8_t { cached, direct };

// Safe to share between threads. Failures are thrown as platform::Error.
class Reader {
 public:
  virtual ~Reader() = default;

  // May give fewer bytes than there are, and gives 0 at the end.
  virtual std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) = 0;
  [[nodiscard]] virtual FileInfo info() const = 0;
  // Puts the file on the disk. On Linux, the next write through any mapping then moves its times.
  // Windows asks for permission to write to the file.
  virtual void sync() = 0;
  // False once the file system has refused direct reads.
  [[nodiscard]] virtual bool is_direct() const = 0;

  // False also where the system does not say.
  virtual bool is_cached_at(std::uint64_t /*offset*/) { return false; }
  // Null where the range has to be read instead.
  virtual std::unique_ptr<Mapping> map(ByteRange /*range*/) { return nullptr; }

  // Reads `wanted` bytes, or fewer at the end of the file. The buffer must have room for `wanted`
  // rounded up to a page.
  std::size_t read(std::byte* buffer, std::size_t wanted, std::uint64_t offset);
};

class Disk {
 public:
  virtual ~Disk() = default;

  // Follows symlinks, and gives nothing for an absent file.
  virtual std::optional<FileInfo> examine(const Path& path);
  virtual std::unique_ptr<Reader> open(const Path& path, ReadMode mode);
  // As Directory::read_into.
  virtual std::optional<FileInfo> read_into(const Directory& directory, const std::string& name,
                                            std::span<std::byte> buffer);
  virtual Device device_of(const Path& path, const FileInfo& info);
  // Whether this file's bytes may change under the same times, though its device does not say so.
  virtual bool hides_changes_to(const Path& path);
};

// Memory that direct reads can fill.
class PageBuffer {
 public:
  // Earlier contents are lost if it has to grow.
  std::byte* with_room_for(std::size_t bytes);

 private:
  std::unique_ptr<std::byte, void (*)(void*)> memory_{nullptr, nullptr};
  std::size_t capacity_ = 0;
};

}  // namespace blobcheck::platform
