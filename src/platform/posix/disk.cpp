#include "platform/disk.h"

#include <atomic>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"

namespace blobcheck::platform {
namespace {

// Where direct reads are refused, dropping the file's cached pages is the nearest thing to them.
class FileReader final : public Reader {
 public:
  FileReader(const Path& path, ReadMode mode) : file_(File::open_to_read(path)), mode_(mode) {
    if (mode == ReadMode::direct) {
      direct_ = set_direct_reads(descriptor_of(file_), true);
      if (!direct_) {
        drop_cached_pages(descriptor_of(file_));
      }
    }
  }
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;

  ~FileReader() override {
    if (mode_ == ReadMode::direct && !direct_) {
      drop_cached_pages(descriptor_of(file_));
    }
  }

  std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) override {
    if (direct_ && !clear_way_to_disk(descriptor_of(file_), {offset, buffer.size()})) {
      give_up_direct_reads();
    }
    const bool was_direct = direct_;
    try {
      return file_.read_some(buffer, offset);
    } catch (const ErrnoError& error) {
      if (!was_direct || error.code() != EINVAL) {
        throw;
      }
    }
    // Some file systems accept the flag and refuse the read.
    give_up_direct_reads();
    return file_.read_some(buffer, offset);
  }

  [[nodiscard]] FileInfo info() const override { return file_.info(); }

  void sync() override {
    checked(Operation::sync, file_.path(), [&] { return sync_data(descriptor_of(file_)); });
  }

  [[nodiscard]] bool is_direct() const override { return direct_; }

  bool is_cached_at(std::uint64_t offset) override {
    return mode_ == ReadMode::cached && is_cached(descriptor_of(file_), offset);
  }

  std::unique_ptr<Mapping> map(ByteRange range) override {
    return mode_ == ReadMode::cached ? Mapping::of(file_, range) : nullptr;
  }

 private:
  void give_up_direct_reads() {
    set_direct_reads(descriptor_of(file_), false);
    direct_ = false;
    drop_cached_pages(descriptor_of(file_));
  }

  File file_;
  ReadMode mode_;
  std::atomic<bool> direct_{false};
};

}  // namespace

std::unique_ptr<Reader> Disk::open(const Path& path, ReadMode mode) {
  return std::make_unique<FileReader>(path, mode);
}

}  // namespace blobcheck::platform
