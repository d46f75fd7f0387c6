#include "platform/disk.h"

#include "platform/error.h"
#include "support/bytes.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("cached and direct reads give a file's bytes, and stop at its end") {
  const test::Scratch directory;
  const std::string bytes = test::Random(100).bytes(3 * kPageBytes + 17);
  directory.write("file", bytes);
  PageBuffer buffer;
  for (const ReadMode mode : {ReadMode::cached, ReadMode::direct}) {
    const auto reader = Disk().open(directory.path("file"), mode);
    for (const ByteRange range : Ranges{{0, bytes.size()}, {kPageBytes, 5}, {0, 9 * kPageBytes}}) {
      std::byte* const room = buffer.with_room_for(range.length);
      const std::size_t count = reader->read(room, range.length, range.offset);
      CHECK(std::string(reinterpret_cast<const char*>(room), count) ==
            bytes.substr(range.offset, range.length));
    }
  }
}

TEST_CASE("an absent file is nothing to look at, and opening it names the file and the cause") {
  const test::Scratch directory;
  CHECK_FALSE(Disk().examine(directory.path("absent")));
  const auto open = [&] { return Disk().open(directory.path("absent"), ReadMode::cached); };
  CHECK_THROWS_AS(open(), Error);
  CHECK(failure_of(open) ==
        fmt::format("cannot open {}: {}", directory.path("absent"),
                    kIsWindows ? "File not found" : "No such file or directory"));
}

TEST_CASE("a loop of links is nothing to look at" * needs_posix()) {
  const test::Scratch directory;
  directory.link("loop", "loop");
  CHECK_FALSE(Disk().examine(directory.path("loop")));
}

TEST_CASE("opening a pipe does not wait for a writer" * needs_posix()) {
  const test::Scratch directory;
  directory.make_pipe("pipe");
  CHECK(Disk().open(directory.path("pipe"), ReadMode::cached)->info().type == FileType::pipe);
}

}  // namespace
}  // namespace blobcheck::platform
