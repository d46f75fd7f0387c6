#include "platform/directory.h"

#include <future>
#include <thread>

#include "platform/change_feed.h"
#include "platform/holders.h"
#include "platform/safe_path_walk.h"
#include "platform/windows/file_facts.h"
#include "platform/windows/security.h"
#include "platform/writers.h"
#include "support/scratch.h"
#include "support/testing.h"

// It needs windows.h first.
#include <sddl.h>

namespace blobcheck::platform {
namespace {

struct WindowsDirectory : test::Scratch {
  WindowsDirectory() {
    write("outside", "precious");
    write("inside/blob", "bytes");
  }
  [[nodiscard]] Directory inside() const { return Directory::open(path("inside")); }
  // As Go and the C library open a file: others may read and write, but not move or delete it.
  [[nodiscard]] File hold(ACCESS_MASK access = FILE_GENERIC_READ) const {
    return open_path(path("inside/blob"),
                     {.access = access, .sharing = FILE_SHARE_READ | FILE_SHARE_WRITE})
        .or_throw(Operation::open);
  }
};

template <typename Work>
bool is_refused_as_in_use(const Work& work) {
  return failure_of(work).ends_with("stop Ollama, then run this again");
}

TEST_CASE_FIXTURE(WindowsDirectory,
                  "no name leads to another directory, a drive, a stream or a device") {
  for (const std::string& name :
       Texts{R"(..\outside)", "../outside", ".. ", path("outside"), "C:", "blob:stream",
             "blob::$DATA", "blob.", "NUL", "con.txt", "COM1"}) {
    INFO(name);
    CHECK_THROWS_AS((void)inside().read(name, 100), Error);
    CHECK_THROWS_AS((void)inside().create(name), Error);
    CHECK_THROWS_AS(inside().remove(name), Error);
    CHECK_THROWS_AS(inside().move_over("blob", inside(), name), Error);
  }
  CHECK(files() == Texts{"inside/blob", "outside"});
  CHECK(read("outside") == "precious");
}

TEST_CASE("a junction or a symbolic link is a link, and a cloud or deduplicated file is a file") {
  constexpr DWORD kPoint = FILE_ATTRIBUTE_REPARSE_POINT;
  CHECK(type_of(kPoint | FILE_ATTRIBUTE_DIRECTORY, IO_REPARSE_TAG_MOUNT_POINT) ==
        FileType::symlink);
  CHECK(type_of(kPoint, IO_REPARSE_TAG_SYMLINK) == FileType::symlink);
  CHECK(type_of(kPoint, IO_REPARSE_TAG_DEDUP) == FileType::regular);
  CHECK(type_of(kPoint, IO_REPARSE_TAG_CLOUD) == FileType::regular);
}

TEST_CASE_FIXTURE(WindowsDirectory,
                  "a file that a server holds is read, but not moved or changed") {
  write("inside/new", "other");
  std::optional<File> held = hold();
  CHECK(inside().read("blob", 100) == "bytes");
  CHECK(is_refused_as_in_use([&] { require_not_held(path("inside/blob")); }));
  CHECK(is_refused_as_in_use([&] { inside().move("blob", inside(), "moved"); }));
  CHECK(is_refused_as_in_use([&] { inside().move_over("new", inside(), "blob"); }));
  CHECK(is_refused_as_in_use([&] { (void)inside().link("blob", inside(), "second"); }));
  CHECK(is_refused_as_in_use([&] { (void)inside().open_to_update("blob"); }));
  CHECK(files("inside") == Texts{"inside/blob", "inside/new"});
  CHECK(read("inside/blob") == "bytes");
  held.reset();
  inside().move_over("new", inside(), "blob");
  CHECK(read("inside/blob") == "other");
}

TEST_CASE_FIXTURE(WindowsDirectory, "a move waits for a scanner that holds the file for 1.5 s") {
  std::optional<File> held = hold();
  const auto scanner = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
    held.reset();
  });
  inside().move("blob", inside(), "moved");
  CHECK(read("inside/moved") == "bytes");
}

TEST_CASE("an evicted file is a placeholder, and a downloaded one or a directory is not") {
  constexpr DWORD kRecallOnDataAccess = 0x400000;
  constexpr DWORD kPinned = 0x80000;
  CHECK(is_placeholder(FILE_ATTRIBUTE_ARCHIVE | kRecallOnDataAccess));
  CHECK(is_placeholder(FILE_ATTRIBUTE_OFFLINE));
  CHECK_FALSE(is_placeholder(FILE_ATTRIBUTE_REPARSE_POINT | FILE_ATTRIBUTE_SPARSE_FILE | kPinned));
  CHECK_FALSE(is_placeholder(FILE_ATTRIBUTE_DIRECTORY | kRecallOnDataAccess));
}

TEST_CASE_FIXTURE(WindowsDirectory,
                  "a placeholder can be looked at, but not opened for its bytes") {
  const Path blob = path("inside/blob");
  SetFileAttributesW(blob.c_str(), FILE_ATTRIBUTE_OFFLINE);
  if ((GetFileAttributesW(blob.c_str()) & FILE_ATTRIBUTE_OFFLINE) == 0) {
    MESSAGE("NOT RUN: this system, like Wine, does not keep FILE_ATTRIBUTE_OFFLINE");
    return;
  }
  const auto is_refused = [](const auto& work) {
    return failure_of(work).find("it is a cloud placeholder") != std::string::npos;
  };
  CHECK(info_of(blob).value().size() == 5);
  CHECK(is_refused([&] { File::open_to_read(blob); }));
  CHECK(is_refused([&] { (void)SafePathWalk(blob).open_to_read(); }));
  CHECK(is_refused([&] { (void)inside().read("blob", 100); }));
  CHECK(is_refused([&] { (void)inside().open_to_update("blob"); }));
}

TEST_CASE(
    "a private file is open to its owner, whoever a server takes that to be, and not to all") {
  wchar_t* text = nullptr;
  REQUIRE(ConvertSecurityDescriptorToStringSecurityDescriptorW(
      owner_only_security(), SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text, nullptr));
  const std::string rules = narrow(text);
  LocalFree(text);
  INFO(rules);
  const auto grants = [&](const char* account) {
    return rules.find(fmt::format("(A;;FA;;;{})", account)) != std::string::npos;
  };
  CHECK((grants("OW") || grants("S-1-3-4")));
  CHECK_FALSE(grants("WD"));
}

TEST_CASE_FIXTURE(WindowsDirectory,
                  "a writer shows while it has the file open, and a reader does not") {
  CHECK(writers_of(hold()) == Writers::none);
  const File writer = hold(FILE_GENERIC_WRITE);
  CHECK(writers_of(Path(path("inside/blob"))) == Writers::some);
}

TEST_CASE_FIXTURE(WindowsDirectory, "a file that is marked read-only can be replaced and removed") {
  const auto mark = [&] {
    REQUIRE(set_read_only(hold(FILE_WRITE_ATTRIBUTES), true) == ERROR_SUCCESS);
  };
  mark();
  inside().publish("blob", "new", Durability::synced);
  CHECK(read("inside/blob") == "new");
  mark();
  inside().remove("blob");
  CHECK_FALSE(exists("inside/blob"));
}

TEST_CASE_FIXTURE(WindowsDirectory,
                  "a path of 600 letters in any script is made, read and removed") {
  const std::string name = "\u6a21\u578b\U0001F600" + std::string(196, 'x');
  const Path deep = Path(path("long")) / name / name / name;
  SafePathWalk(deep, SafePathWalk::Missing::becomes_directory)
      .open_directory(Access::change)
      .publish("file", "bytes", Durability::synced);
  CHECK(File::open_to_read(deep / "file").read_all(100) == "bytes");
  CHECK(Directory::open(path("long")).list().at(0).name == name);
  Directory::open(path()).remove_tree("long");
  CHECK_FALSE(exists("long"));
}

TEST_CASE_FIXTURE(WindowsDirectory,
                  "a directory's lock keeps out any spelling of it, until it is closed") {
  std::optional<Directory> first = inside();
  CHECK(first->try_lock());
  CHECK_FALSE(Directory::open(path("INSIDE")).try_lock());
  first.reset();
  CHECK(inside().try_lock());
}

TEST_CASE_FIXTURE(WindowsDirectory, "a watch hears of a new name in its directory") {
  ChangeFeed feed;
  const WatchId watch = feed.add(path("inside"), ChangeFeed::Detail::content);
  write("inside/New", "");
  const std::vector<Change> changes = feed.wait(std::chrono::seconds(20));
  REQUIRE_FALSE(changes.empty());
  CHECK(changes.front().watch == watch);
  CHECK(changes.front().name == "New");
}

}  // namespace
}  // namespace blobcheck::platform
