#include "engine/job.h"

#include "engine/chunk_reader.h"
#include "platform/error.h"

namespace blobcheck::engine {

platform::Reader& Job::open(platform::Disk& disk) {
  const std::lock_guard lock(mutex);
  if (!reader) {
    auto opened = disk.open(path, mode);
    if (!opened->info().is_unchanged(task.outcome->info)) {
      throw FileChanged();
    }
    try {
      if (is_synced_first) {
        opened->sync();
      }
    } catch (const platform::Error& error) {
      sync_error = error.kind();
    }
    reader = std::move(opened);
  }
  return *reader;
}

platform::Reader& Job::open_for(ByteRange range, platform::Disk& disk) {
  platform::Reader& usual = open(disk);
  if (!overlaps(suspect, range)) {
    return usual;
  }
  const std::lock_guard lock(mutex);
  if (!reader_of_suspect) {
    reader_of_suspect = disk.open(path, platform::ReadMode::direct);
  }
  return *reader_of_suspect;
}

void Job::fail() {
  const std::lock_guard lock(mutex);
  if (!failure) {
    failure = std::current_exception();
  }
  has_failed = true;
}

}  // namespace blobcheck::engine
