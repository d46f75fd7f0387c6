#include "support/faulty_disk.h"

#include <algorithm>

#include "platform/file.h"

namespace blobcheck::test {

platform::Error device_fault(const Path& path) {
  return {platform::Operation::read, path, platform::usual_error(ErrorKind::device_fault)};
}

class FaultyDisk::FaultyReader final : public platform::Reader {
 public:
  FaultyReader(FaultyDisk& disk, const Read& opened)
      : disk_(disk), opened_(opened), file_(platform::File::open_to_read(opened.path)) {}

  std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) override {
    if (disk_.read_limit) {
      const std::lock_guard lock(disk_.mutex_);
      buffer = buffer.first(std::min(buffer.size(), disk_.read_limit()));
    }
    Read done = opened_;
    done.range = {offset, file_.read_some(buffer, offset)};
    const std::lock_guard lock(disk_.mutex_);
    disk_.reads.push_back(done);
    if (disk_.after_read) {
      disk_.after_read(done, buffer.first(done.range.length));
    }
    return done.range.length;
  }

  [[nodiscard]] platform::FileInfo info() const override { return disk_.aged(file_.info()); }

  void sync() override {
    if (disk_.fails_to_sync) {
      throw device_fault(opened_.path);
    }
    const std::lock_guard lock(disk_.mutex_);
    ++disk_.syncs;
  }

  [[nodiscard]] bool is_direct() const override {
    return opened_.mode == platform::ReadMode::direct && !disk_.refuses_direct_reads;
  }

 private:
  FaultyDisk& disk_;
  Read opened_;
  platform::File file_;
};

platform::FileInfo FaultyDisk::aged(platform::FileInfo info) const {
  info.identity.mtime_ns -= extra_age_ns;
  info.identity.ctime_ns -= extra_age_ns;
  return info;
}

std::optional<platform::FileInfo> FaultyDisk::examine(const Path& path) {
  if (fails_to_look) {
    throw device_fault(path);
  }
  const auto info = platform::Disk::examine(path);
  return info ? std::optional(aged(*info)) : std::nullopt;
}

std::unique_ptr<platform::Reader> FaultyDisk::open(const Path& path, platform::ReadMode mode) {
  if (fails_to_open) {
    throw device_fault(path);
  }
  const std::lock_guard lock(mutex_);
  return std::make_unique<FaultyReader>(*this,
                                        Read{path.string(), ++openings_[path.string()], mode});
}

std::optional<platform::FileInfo> FaultyDisk::read_into(const platform::Directory& directory,
                                                        const std::string& name,
                                                        std::span<std::byte> buffer) {
  const auto info = platform::Disk::read_into(directory, name, buffer);
  if (!info) {
    return std::nullopt;
  }
  const std::lock_guard lock(mutex_);
  reads.push_back({.path = directory.path_to(name).string(), .range = {0, info->size()}});
  if (after_read) {
    after_read(reads.back(), buffer.first(info->size()));
  }
  return aged(*info);
}

void FaultyDisk::clear_record() {
  reads.clear();
  openings_.clear();
  syncs = 0;
}

std::vector<std::string> FaultyDisk::paths_read() const {
  std::vector<std::string> paths;
  for (const Read& read : reads) {
    if (std::find(paths.begin(), paths.end(), read.path) == paths.end()) {
      paths.push_back(read.path);
    }
  }
  return paths;
}

}  // namespace blobcheck::test
