#include "platform/directory.h"

#include "platform/error.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

struct OpenDirectory : test::Scratch {
  OpenDirectory() {
    write("outside/file", "precious");
    make_directory("inside");
  }
  [[nodiscard]] Directory inside() const { return Directory::open(path("inside")); }
};

struct DirectoryOfLinks : OpenDirectory {
  DirectoryOfLinks() {
    link("inside/to-file", "../outside/file");
    link("inside/to-directory", "../outside");
  }
};

TEST_CASE_FIXTURE(DirectoryOfLinks,
                  "nothing done through a directory follows a link" * needs_posix()) {
  CHECK(inside().info("to-file").value().type == FileType::symlink);
  CHECK_FALSE(inside().read("to-file", 100));
  CHECK_FALSE(inside().open_to_update("to-file"));
  CHECK_THROWS_AS((void)inside().create("to-file"), Error);
  CHECK_THROWS_AS((void)inside().make_child("to-directory", Durability::cached), Error);
  inside().publish("to-file", "new", Durability::cached);
  Directory::open(path()).remove_tree("inside");
  CHECK(files() == Texts{"outside/file"});
  CHECK(read("outside/file") == "precious");
}

TEST_CASE_FIXTURE(DirectoryOfLinks,
                  "removing takes one entry, and never a directory" * needs_posix()) {
  CHECK_THROWS_AS(Directory::open(path()).remove("outside"), Error);
  inside().remove("to-directory");
  inside().remove("absent");
  CHECK(files() == Texts{"inside/to-file", "outside/file"});
}

TEST_CASE_FIXTURE(OpenDirectory, "a file is opened for update only if it has no other name") {
  write("inside/own", "");
  hard_link("inside/shared", "outside/file");
  CHECK(inside().open_to_update("own"));
  CHECK_FALSE(inside().open_to_update("shared"));
}

TEST_CASE_FIXTURE(OpenDirectory, "a move takes a free name, and never one that is taken") {
  const Directory outside = Directory::open(path("outside"));
  write("inside/file", "other");
  CHECK_THROWS_AS(inside().move("file", outside, "file"), Error);
  inside().move("file", outside, "free");
  CHECK(read("outside/file") == "precious");
  CHECK(read("outside/free") == "other");
  CHECK_FALSE(exists("inside/file"));
}

TEST_CASE_FIXTURE(OpenDirectory, "publishing leaves no draft, whether it succeeds or fails") {
  const Directory top = Directory::open(path());
  top.publish("new", "bytes", Durability::synced);
  CHECK_THROWS_AS(top.publish("outside", "bytes", Durability::synced), Error);
  CHECK(top.list().size() == 3);
  CHECK(read("new") == "bytes");
}

TEST_CASE_FIXTURE(OpenDirectory, "a file is read up to the limit, and not at all past it") {
  CHECK(Directory::open(path("outside")).read("file", 8) == "precious");
  CHECK_FALSE(Directory::open(path("outside")).read("file", 7));
}

}  // namespace
}  // namespace blobcheck::platform
