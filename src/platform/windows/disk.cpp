#include "platform/disk.h"

#include <atomic>
#include <list>
#include <mutex>

#include "platform/windows/file_facts.h"

namespace blobcheck::platform {
namespace {

// Windows serves one read at a time on a synchronous handle, so each read under way gets its own.
// An overlapped handle would send every read that misses the cache through a system thread.
class HandlePool {
 public:
  HandlePool(File first, How how) : first_(std::move(first)), how_(how), idle_{&first_} {}

  [[nodiscard]] const File& first() const { return first_; }

  std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) {
    const auto give_back = [this](const File* file) {
      const std::lock_guard lock(mutex_);
      idle_.push_back(file);
    };
    const std::unique_ptr<const File, decltype(give_back)> borrowed(borrow(), give_back);
    return (borrowed ? *borrowed : first_).read_some(buffer, offset);
  }

 private:
  // Null if no more can be had, as when the file has been deleted.
  const File* borrow() {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      const File* const file = idle_.back();
      idle_.pop_back();
      return file;
    }
    Opened another = reopen(first_, how_);
    const std::lock_guard lock(mutex_);
    return another ? &others_.emplace_back(std::move(another.file)) : nullptr;
  }

  const File first_;
  const How how_;
  std::mutex mutex_;
  std::list<File> others_;
  std::vector<const File*> idle_;
};

// Some file systems take the flag and ignore it, which shows in that they allow any read. NTFS
// caches compressed and encrypted files regardless.
bool passes_the_cache(const File& unbuffered) {
  OVERLAPPED position{};
  position.Offset = 1;
  std::byte byte{};
  DWORD count = 0;
  const Code code = code_of_call(ReadFile(handle_of(unbuffered), &byte, 1, &count, &position));
  return code == ERROR_INVALID_PARAMETER &&
         (attributes_of(unbuffered) & (FILE_ATTRIBUTE_COMPRESSED | FILE_ATTRIBUTE_ENCRYPTED)) == 0;
}

constexpr How kCachedReads{FILE_GENERIC_READ};
constexpr How kDirectReads{FILE_GENERIC_READ, FILE_NO_INTERMEDIATE_BUFFERING};

class FileReader final : public Reader {
 public:
  FileReader(const Path& path, ReadMode mode) : cached_(File::open_to_read(path), kCachedReads) {
    if (mode != ReadMode::direct) {
      return;
    }
    if (Opened unbuffered = reopen(cached_.first(), kDirectReads)) {
      is_direct_ = passes_the_cache(unbuffered.file);
      direct_.emplace(std::move(unbuffered.file), kDirectReads);
    }
  }

  std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) override {
    if (!direct_) {
      return cached_.read_some(buffer, offset);
    }
    try {
      return direct_->read_some(buffer, offset);
    } catch (const Error& error) {
      if (error.cause() != error_of(ERROR_INVALID_PARAMETER)) {
        throw;
      }
    }
    // The disk's sectors are larger than a page, or the read begins where the file ends.
    const std::size_t count = cached_.read_some(buffer, offset);
    if (count > 0) {
      is_direct_ = false;
    }
    return count;
  }

  [[nodiscard]] FileInfo info() const override { return cached_.first().info(); }
  void sync() override { cached_.first().sync(); }
  [[nodiscard]] bool is_direct() const override { return is_direct_; }

 private:
  HandlePool cached_;
  std::optional<HandlePool> direct_;
  std::atomic<bool> is_direct_{false};
};

}  // namespace

std::unique_ptr<Reader> Disk::open(const Path& path, ReadMode mode) {
  return std::make_unique<FileReader>(path, mode);
}

}  // namespace blobcheck::platform
