#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "platform/disk.h"
#include "platform/error.h"

namespace blobcheck::test {

struct Read {
  std::string path;
  int opening =
      0;  // 1 for the first time that this disk opened the path, and 0 for a batched read.
  platform::ReadMode mode = platform::ReadMode::cached;
  ByteRange range;
};

// What a disk gives at a bad sector.
platform::Error device_fault(const Path& path);

// The real files, with faults and a record of the reads. It only pretends to read directly and to
// sync, so that tests go the same way on every file system.
class FaultyDisk : public platform::Disk {
 public:
  std::optional<platform::FileInfo> examine(const Path& path) override;
  std::unique_ptr<platform::Reader> open(const Path& path, platform::ReadMode mode) override;
  std::optional<platform::FileInfo> read_into(const platform::Directory& directory,
                                              const std::string& name,
                                              std::span<std::byte> buffer) override;
  platform::Device device_of(const Path& /*path*/, const platform::FileInfo& /*info*/) override {
    return device;
  }
  bool hides_changes_to(const Path& /*path*/) override { return files_hide_changes; }

  // Forgets the reads, the openings and the syncs.
  void clear_record();
  // Each path once, in the order of their first reads.
  [[nodiscard]] std::vector<std::string> paths_read() const;

  platform::Device device;
  bool files_hide_changes = false;
  bool refuses_direct_reads = false;
  bool fails_to_look = false;
  bool fails_to_open = false;
  bool fails_to_sync = false;
  // Every file seems older by this much. With it, a test need not wait for a file to settle.
  std::int64_t extra_age_ns = 0;
  // These two are called by one thread at a time, and may throw platform::Error.
  // The most bytes that the next read may give.
  std::function<std::size_t()> read_limit;
  // May change the bytes that a read is about to give.
  std::function<void(const Read&, std::span<std::byte>)> after_read;

  std::vector<Read> reads;
  int syncs = 0;

 private:
  class FaultyReader;
  [[nodiscard]] platform::FileInfo aged(platform::FileInfo info) const;

  std::mutex mutex_;
  std::map<std::string, int> openings_;
};

}  // namespace blobcheck::test
