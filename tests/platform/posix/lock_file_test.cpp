#include <unistd.h>

#include "platform/error.h"
#include "platform/lockable.h"
#include "platform/ownership.h"
#include "platform/posix/child_process.h"
#include "platform/posix/permission_bits.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE_FIXTURE(Lockable, "a lock keeps out other processes") {
  const auto lock = try_lock();
  REQUIRE(lock.has_value());
  CHECK(test::fate_of([&] { return try_lock() ? 1 : 0; }) == 0);
}

TEST_CASE_FIXTURE(Lockable,
                  "a link, a pipe or a directory under a lock's name is an error, and stays") {
  link("lock", "elsewhere");
  CHECK_THROWS_AS((void)try_lock(), Error);
  CHECK(files() == Texts{"lock"});
  remove("lock");
  make_pipe("lock");
  CHECK_THROWS_AS((void)try_lock(), Error);
  remove("lock");
  make_directory("lock");
  CHECK_THROWS_AS((void)try_lock(), Error);
  CHECK(exists("lock"));
}

TEST_CASE_FIXTURE(Lockable,
                  "a lock file belongs to its directory's owner, and a group may share it") {
  const std::uint32_t user = is_administrator() ? 54321 : geteuid();
  const File directory = File::open_to_read(path());
  REQUIRE(try_set_owner(directory, {user, getegid()}));
  REQUIRE(try_set_mode(directory, 0770));
  const auto lock = try_lock();
  const FileInfo file = Directory::open(path()).info("lock").value();
  CHECK(owner_of(file).user == user);
  CHECK(mode_of(file) == 0660);
}

}  // namespace
}  // namespace blobcheck::platform
