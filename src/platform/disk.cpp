#include "platform/disk.h"

#include <boost/align/aligned_alloc.hpp>
#include <new>

namespace blobcheck::platform {
namespace {

std::size_t whole_pages(std::size_t bytes) {
  return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
}

}  // namespace

std::size_t Reader::read(std::byte* buffer, std::size_t wanted, std::uint64_t offset) {
  const std::span room(buffer, is_direct() ? whole_pages(wanted) : wanted);
  std::size_t filled = 0;
  while (filled < wanted) {
    const std::size_t count = read_some(room.subspan(filled), offset + filled);
    if (count == 0) {
      return filled;
    }
    filled += count;
  }
  return wanted;
}

std::optional<FileInfo> Disk::examine(const Path& path) {
  return info_of(path);
}

std::optional<FileInfo> Disk::read_into(const Directory& directory, const std::string& name,
                                        std::span<std::byte> buffer) {
  return directory.read_into(name, buffer);
}

Device Disk::device_of(const Path& path, const FileInfo& info) {
  return device_under(path, info.device);
}

bool Disk::hides_changes_to(const Path& path) {
  return file_hides_changes(path);
}

std::byte* PageBuffer::with_room_for(std::size_t bytes) {
  if (whole_pages(bytes) > capacity_) {
    capacity_ = whole_pages(bytes);
    memory_ = {static_cast<std::byte*>(boost::alignment::aligned_alloc(kPageBytes, capacity_)),
               boost::alignment::aligned_free};
    if (!memory_) {
      capacity_ = 0;
      throw std::bad_alloc();
    }
  }
  return memory_.get();
}

}  // namespace blobcheck::platform
