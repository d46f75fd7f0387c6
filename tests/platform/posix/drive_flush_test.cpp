#include "platform/posix/drive_flush.h"

#include "platform/directory.h"
#include "platform/posix/calls.h"
#include "platform/syncing.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

struct FileToSync : test::Scratch {
  FileToSync() { write("file", "bytes"); }

  // With a flush of the drive that fails with this code, or succeeds for 0.
  static Synced sync_given(int descriptor, int code) {
    return flush_drive_or_fsync(descriptor, [code](int) {
      errno = code;
      return code == 0 ? 0 : -1;
    });
  }
  [[nodiscard]] Synced sync_given(int code) const {
    return sync_given(descriptor_of(File::open_to_read(path("file"))), code);
  }
};

TEST_CASE_FIXTURE(FileToSync, "a file system that cannot flush the drive gets an fsync instead") {
  for (const int code : {ENOTSUP, ENOTTY, EINVAL}) {
    CHECK(sync_given(code) == Synced::to_drive_cache);
    const Synced without_a_file = sync_given(-1, code);
    const int cause = errno;
    CHECK(without_a_file == Synced::failed);
    CHECK(cause == EBADF);
  }
}

TEST_CASE_FIXTURE(FileToSync, "a flush that works or loses a write is not followed by an fsync") {
  CHECK(sync_given(-1, 0) == Synced::to_medium);
  CHECK(sync_given(EIO) == Synced::failed);
  CHECK(sync_given(ENOSPC) == Synced::failed);
}

TEST_CASE_FIXTURE(FileToSync, "only the first incomplete sync gives a warning, and no full one") {
  Texts warnings;
  on_first_incomplete_sync([&](const std::string& warning) { warnings.push_back(warning); });
  Directory::open(path()).publish("file", "new", Durability::synced);
  CHECK(warnings.empty());
  note_incomplete_sync("/Volumes/Models/first");
  note_incomplete_sync("/Volumes/Other/second");
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].starts_with("a power cut could lose the latest changes in /Volumes/Models,"));
}

}  // namespace
}  // namespace blobcheck::platform
