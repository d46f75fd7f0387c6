#include "platform/disk.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>

#include "platform/error.h"
#include "platform/file.h"

namespace blobcheck::platform {
namespace {

std::size_t whole_pages(std::size_t bytes) {
  return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
}

class FileReader final : public Reader {
 public:
  FileReader(const std::string& path, ReadMode mode)
      : file_(File::open_to_read(path)), mode_(mode) {
    if (mode == ReadMode::direct) {
      direct_ = fcntl(file_.descriptor(), F_SETFL, O_DIRECT) == 0;
      if (!direct_) {
        drop_cached_pages();
      }
    }
  }
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;

  ~FileReader() override {
    if (mode_ == ReadMode::direct && !direct_) {
      drop_cached_pages();
    }
  }

  std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) override {
    const bool was_direct = direct_;
    try {
      return file_.read_some(buffer, offset);
    } catch (const Error& error) {
      if (!was_direct || error.code() != EINVAL) {
        throw;
      }
    }
    // Some file systems accept the flag and refuse the read.
    fcntl(file_.descriptor(), F_SETFL, 0);
    direct_ = false;
    drop_cached_pages();
    return file_.read_some(buffer, offset);
  }

  [[nodiscard]] FileInfo info() const override { return file_.info(); }

  void sync() override {
    checked("sync", file_.path(), [&] { return fdatasync(file_.descriptor()); });
  }

  [[nodiscard]] bool is_direct() const override { return direct_; }

  std::unique_ptr<Mapping> map(ByteRange range) override {
    return mode_ == ReadMode::cached ? Mapping::of(file_, range) : nullptr;
  }

 private:
  // The nearest thing to a direct read. Pages that are dirty or mapped elsewhere stay.
  void drop_cached_pages() const { posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_DONTNEED); }

  File file_;
  ReadMode mode_;
  std::atomic<bool> direct_{false};
};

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

std::optional<FileInfo> Disk::look_at(const std::string& path) {
  return info_of(path);
}

std::unique_ptr<Reader> Disk::open(const std::string& path, ReadMode mode) {
  return std::make_unique<FileReader>(path, mode);
}

Device Disk::device_of(const std::string& path, const FileInfo& info) {
  return device_under(path, info.device);
}

bool Disk::hides_changes_to(const std::string& path) {
  return file_hides_changes(path);
}

std::byte* PageBuffer::with_room_for(std::size_t bytes) {
  if (whole_pages(bytes) > capacity_) {
    capacity_ = whole_pages(bytes);
    memory_.reset(static_cast<std::byte*>(std::aligned_alloc(kPageBytes, capacity_)));
    if (!memory_) {
      capacity_ = 0;
      throw std::bad_alloc();
    }
  }
  return memory_.get();
}

}  // namespace blobcheck::platform
