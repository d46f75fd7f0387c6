#include "platform/ownership.h"

#include "platform/posix/permission_bits.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

constexpr std::uint32_t kServer = 54321;
constexpr std::uint32_t kStranger = 54322;

FileInfo owned_by(std::uint32_t user, std::uint32_t mode, FileType type = FileType::regular) {
  return {.type = type, .ownership = std::bit_cast<Ownership>(OwnerAndMode{{user, user}, mode})};
}

TEST_CASE("only an administrator is kept from showing a directory's owner what they may not read") {
  const FileInfo directory = owned_by(kServer, 0755, FileType::directory);
  CHECK(may_copy_into(directory, owned_by(kStranger, 0644)));
  CHECK(may_copy_into(directory, owned_by(kServer, 0600)));
  CHECK(may_copy_into(directory, owned_by(kStranger, 0600)) == !is_administrator());
}

TEST_CASE("only an administrator is kept from changing one user's directory on another's word") {
  const FileInfo directory = owned_by(kServer, 0755, FileType::directory);
  CHECK(may_change_on_word_of(owned_by(kServer, 0755), directory));
  CHECK(may_change_on_word_of(owned_by(0, 0755), directory));
  CHECK(may_change_on_word_of(owned_by(kStranger, 0755), directory) == !is_administrator());
}

TEST_CASE("a new file takes after the file that it replaces, or else after its directory") {
  if (!is_administrator()) {
    WARN_MESSAGE(false, "NOT RUN: only root can give a file away");
    return;
  }
  const test::Scratch scratch;
  scratch.write("new", "");
  const File file = File::open_to_read(scratch.path("new"));
  using UserAndMode = std::vector<std::uint32_t>;
  const auto inherited = [&](const std::optional<FileInfo>& replaced) {
    inherit_access(file, owned_by(kServer, 0750, FileType::directory), replaced);
    return UserAndMode{owner_of(file.info()).user, mode_of(file.info())};
  };
  CHECK(inherited(owned_by(kStranger, 04664)) == UserAndMode{kStranger, 0664});
  CHECK(inherited(owned_by(0, 0)) == UserAndMode{kServer, 0400});
  CHECK(inherited(owned_by(kStranger, 0777, FileType::symlink)) == UserAndMode{kServer, 0640});
  CHECK(inherited(std::nullopt) == UserAndMode{kServer, 0640});
}

TEST_CASE("a command runs as root if the nearest directory is this user's") {
  const test::Scratch scratch;
  CHECK(command_prefix_as_owner_of(scratch.path("absent/deeper")) == Texts{"sudo"});
}

TEST_CASE("a command runs as the user who owns the nearest directory") {
  if (!is_administrator()) {
    WARN_MESSAGE(false, "NOT RUN: only root can give a directory away");
    return;
  }
  const test::Scratch scratch;
  REQUIRE(try_set_owner(File::open_to_read(scratch.path()), {kServer, kServer}));
  CHECK(command_prefix_as_owner_of(scratch.path("absent/deeper")) == Texts{"sudo", "-u", "#54321"});
}

}  // namespace
}  // namespace blobcheck::platform
