#include "repair/store_repair.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

// A damaged blob, and a backup that has its bytes.
struct Mendable : test::Rig {
  Mendable() {
    store.add_model("m", {"right"});
    overwrite("right", "wrong");
    backup.write("copy", "right");
  }
  Finding repair() {
    const auto read = [this] {
      Inventory inventory = store.inventory();
      inventory.frozen_because = frozen_because;
      return inventory;
    };
    verify::Checker checking(read(), read, scope, begin_run());
    return repair_store(checking, {.from = {backup.path()}, .offline = true}).report.findings.at(0);
  }

  const std::string path = test::OllamaStore::blob_path("right");
  const test::Scratch backup;
  std::string frozen_because;
};

TEST_CASE_FIXTURE(Mendable, "a blob is replaced only once its store is not frozen") {
  frozen_because = "it is on ice";
  CHECK(repair().action == "not repaired: it is on ice");
  CHECK(store.read(path) == "wrong");
  frozen_because.clear();
  CHECK(repair().repaired);
  CHECK(store.read(path) == "right");
}

TEST_CASE_FIXTURE(Mendable, "a blob whose reads disagree is not replaced") {
  disk.after_read = [&](const test::Read& read, std::span<std::byte> bytes) {
    bytes[0] ^= std::byte{read.path == store.path(path) && read.opening == 1};
  };
  CHECK(repair().kind == FindingKind::unstable);
  CHECK(store.read(path) == "wrong");
}

TEST_CASE_FIXTURE(Mendable, "a copy of a sound file that reads back wrong is not installed") {
  disk.after_read = [&](const test::Read& read, std::span<std::byte> bytes) {
    bytes[0] ^= std::byte{test::contains(read.path, ".blobcheck")};
  };
  CHECK(test::contains(repair().action, "did not read back"));
  CHECK(store.read(path) == "wrong");
}

}  // namespace
}  // namespace blobcheck::repair
