#include "platform/lock_file.h"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "platform/child_process.h"
#include "platform/error.h"
#include "platform/ownership.h"
#include "platform/posix/permission_bits.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

struct Lockable : test::Scratch {
  [[nodiscard]] std::optional<LockFile> try_lock() const {
    return LockFile::try_lock(Folder::open(path()), "lock");
  }
};

TEST_CASE_FIXTURE(Lockable,
                  "a lock keeps out this process and others until it goes with its file") {
  std::optional<LockFile> lock = try_lock();
  REQUIRE(lock.has_value());
  CHECK_FALSE(try_lock().has_value());
  CHECK(test::fate_of([&] { return try_lock() ? 1 : 0; }) == 0);
  CHECK(files() == Texts{"lock"});
  lock.reset();
  CHECK(files().empty());
  CHECK(try_lock().has_value());
}

TEST_CASE_FIXTURE(Lockable, "the file that a killed run left is taken over, and then removed") {
  write("lock", "");
  CHECK(try_lock().has_value());
  CHECK(files().empty());
}

TEST_CASE_FIXTURE(Lockable, "a lock removes neither a file with content nor one that replaced it") {
  write("lock", "precious");
  CHECK(try_lock().has_value());
  CHECK(read("lock") == "precious");

  remove("lock");
  std::optional<LockFile> lock = try_lock();
  remove("lock");
  write("lock", "");
  lock.reset();
  CHECK(exists("lock"));
}

TEST_CASE_FIXTURE(Lockable,
                  "a link, a pipe or a folder under a lock's name is an error, and stays") {
  link("lock", "elsewhere");
  CHECK_THROWS_AS((void)try_lock(), Error);
  CHECK(files() == Texts{"lock"});
  remove("lock");
  make_pipe("lock");
  CHECK_THROWS_AS((void)try_lock(), Error);
  remove("lock");
  make_folder("lock");
  CHECK_THROWS_AS((void)try_lock(), Error);
  CHECK(exists("lock"));
}

TEST_CASE_FIXTURE(Lockable, "those who race for a lock never have it together") {
  std::atomic<int> holders = 0;
  std::atomic<int> overlaps = 0;
  std::atomic<int> times_locked = 0;
  const auto race = [&] {
    for (int round = 0; round < 2000; ++round) {
      if (const auto lock = try_lock()) {
        ++times_locked;
        overlaps += ++holders - 1;
        std::this_thread::yield();
        --holders;
      }
    }
  };
  {
    const std::jthread first(race);
    const std::jthread second(race);
    race();
  }
  CHECK(times_locked.load() > 0);
  CHECK(overlaps.load() == 0);
}

TEST_CASE_FIXTURE(Lockable, "a lock file belongs to its folder's owner, and a group may share it") {
  const std::uint32_t user = is_administrator() ? 54321 : geteuid();
  const File folder = File::open_to_read(path());
  REQUIRE(try_set_owner(folder, {user, getegid()}));
  REQUIRE(try_set_mode(folder, 0770));
  const auto lock = try_lock();
  const FileInfo file = Folder::open(path()).info("lock").value();
  CHECK(owner_of(file).user == user);
  CHECK(mode_of(file) == 0660);
}

}  // namespace
}  // namespace blobcheck::platform
