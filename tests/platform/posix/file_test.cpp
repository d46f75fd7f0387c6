#include "platform/file.h"

#include "platform/directory.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("a file is read at one go only if there is a byte to spare") {
  const test::Scratch scratch;
  scratch.write("file", "12345");
  const Directory directory = Directory::open(scratch.path());
  std::array<std::byte, 6> buffer{};
  CHECK(directory.read_into("file", buffer).value().size() == 5);
  CHECK(buffer[4] == std::byte{'5'});
  CHECK_FALSE(directory.read_into("file", std::span(buffer).first(5)));
}

// The files of /proc say that they are empty, as if they had grown since the look.
TEST_CASE("a file that holds more than it did at the look is not read at one go") {
  std::array<std::byte, 4096> buffer{};
  CHECK_FALSE(Directory::open("/proc").read_into("version", buffer));
}

}  // namespace
}  // namespace blobcheck::platform
