#include "platform/lock_file.h"

#include <atomic>
#include <thread>

#include "platform/lockable.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE_FIXTURE(Lockable, "a lock keeps out this process until it goes with its file") {
  std::optional<LockFile> lock = try_lock();
  REQUIRE(lock.has_value());
  CHECK_FALSE(try_lock().has_value());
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

TEST_CASE_FIXTURE(Lockable, "a lock does not remove a file with content") {
  write("lock", "precious");
  CHECK(try_lock().has_value());
  CHECK(read("lock") == "precious");
}

TEST_CASE_FIXTURE(Lockable, "a lock does not remove a file that replaced it" * needs_posix()) {
  std::optional<LockFile> lock = try_lock();
  remove("lock");
  write("lock", "");
  lock.reset();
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

}  // namespace
}  // namespace blobcheck::platform
