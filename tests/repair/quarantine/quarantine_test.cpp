#include "repair/quarantine/quarantine.h"

#include <thread>

#include "repair/damaged_blob.h"
#include "repair/quarantine/forged_record.h"
#include "repair/quarantine/set_aside.h"
#include "repair/store_lock.h"
#include "report/phrases.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

using test::OllamaStore;

// A checked store with one damaged blob and one intact.
struct JudgedStore : test::Rig {
  JudgedStore() {
    store.add_model("m", {"right", "intact"});
    overwrite("right", "wrong");
    judge();
  }
  void judge() {
    judged = run.emplace(store.as_store(), store.inventory(), scope, begin_run()).check();
  }
  const Finding& set_aside() {
    StoreLock own_lock(*judged.inventory, run->context.stop());
    set_damage_aside(run->context, judged, {}, Unrepaired::go_to_quarantine, own_lock);
    return report.findings.at(0);
  }
  [[nodiscard]] Quarantine quarantine() const { return {*judged.inventory, {}}; }
  [[nodiscard]] std::vector<QuarantinedFile> listed() const {
    return quarantined_files(*judged.inventory);
  }
  QuarantinedFile moved() {
    set_aside();
    return listed().at(0);
  }
  void check_it_is_left(const std::string& cause) {
    const Finding& finding = set_aside();
    CHECK_FALSE(finding.quarantined_to);
    INFO(report::actions_text(finding));
    CHECK(test::contains(report::actions_text(finding), cause));
    CHECK(store.exists(finding.path));
  }

  const std::string path = OllamaStore::blob_path("right");
  const test::Scratch outside;
  std::optional<test::CheckRun> run;
  verify::CheckResult judged;
  StoreReport& report = judged.report;
};

TEST_CASE_FIXTURE(JudgedStore, "just the damaged blob is moved, with a record of where and why") {
  const QuarantinedFile one = moved();
  CHECK(report.findings[0].quarantined_to == one.path());
  CHECK(store.read(one.path().text()) == "wrong");
  CHECK(store.files("blobs") == Texts{OllamaStore::blob_path("intact")});
  CHECK(one.digest == test::reference_digest("right"));
  CHECK(one.record.value().path.text() == path);
  CHECK(one.record.value().kind == "digest-mismatch");
  CHECK(one.record.value().models == Texts{"m:latest"});
}

TEST_CASE_FIXTURE(JudgedStore, "a blob that changed since it was judged is left") {
  SUBCASE("written") {
    overwrite("right", "right");
  }
  SUBCASE("replaced") {
    store.hard_link("old", path);
    store.remove(path);
    store.add_blob("right");
  }
  check_it_is_left("changed after it was checked");
  CHECK(store.read(path) == "right");
  CHECK_FALSE(store.exists(".blobcheck"));
}

TEST_CASE_FIXTURE(JudgedStore, "a damaged manifest blob is left" * needs_posix()) {
  store.link(OllamaStore::v2_tag_path("v2"), store.path(path));
  judge();
  check_it_is_left("it is a manifest");
  CHECK_FALSE(store.exists(".blobcheck"));
}

TEST_CASE_FIXTURE(JudgedStore, "nothing is moved in a read-only store") {
  Inventory read_only = store.inventory();
  read_only.read_only_reason = "it is on ice";
  judged = run.emplace(store.as_store(), read_only, scope, begin_run()).check();
  check_it_is_left("it is on ice");
  CHECK_FALSE(store.exists(".blobcheck"));
}

TEST_CASE_FIXTURE(JudgedStore, "a blob that is unreadable or unstable is not moved") {
  SUBCASE("unreadable") {
    disk.fails_to_open = true;
  }
  SUBCASE("unstable") {
    disk.after_read = [](const test::Read& read, std::span<std::byte> bytes) {
      bytes[0] ^= std::byte{read.opening == 1};
    };
  }
  judge();
  CHECK(set_aside().severity() == Severity::unverified);
  CHECK(store.files("blobs").size() == 2);
  CHECK_FALSE(store.exists(".blobcheck"));
}

TEST_CASE_FIXTURE(JudgedStore, "a symlink in place of blobcheck's own directories is not followed" *
                                   needs_posix()) {
  SUBCASE("the outer") {
    store.link(".blobcheck", outside.path());
  }
  SUBCASE("the inner") {
    store.link(".blobcheck/quarantine", outside.path());
  }
  check_it_is_left(".blobcheck");
  CHECK(platform::Directory::open(outside.path()).list().empty());
}

TEST_CASE_FIXTURE(JudgedStore, "of a blob that is a symlink, only the symlink is moved and purged" *
                                   needs_posix()) {
  outside.write("target", "wrong");
  store.remove(path);
  store.link(path, outside.path("target"));
  judge();
  const QuarantinedFile one = moved();
  CHECK(one.file.value().type == FileType::symlink);
  quarantine().purge(one);
  CHECK(store.files(".blobcheck").empty());
  CHECK(outside.read("target") == "wrong");
}

TEST_CASE_FIXTURE(JudgedStore, "a blob that is kept stays under its name too") {
  const Inventory& inventory = *judged.inventory;
  const std::size_t index = damaged_blobs_in(report, inventory).at(0).blob;
  const StorePath kept = quarantine().keep(inventory.blobs[index], StorePath(path),
                                           report.findings[0], judged.outcomes[index].value().info);
  CHECK(store.read(kept.text()) == "wrong");
  CHECK(store.read(path) == "wrong");
}

TEST_CASE_FIXTURE(JudgedStore, "restoring puts the file back, and leaves quarantine empty") {
  const QuarantinedFile one = moved();
  SUBCASE("as it was left") {}
  SUBCASE("with its directory gone") {
    store.remove("blobs");
  }
  CHECK(quarantine().restore(one).empty());
  CHECK(store.read(path) == "wrong");
  CHECK(store.files(".blobcheck/quarantine").empty());
}

TEST_CASE_FIXTURE(JudgedStore, "restoring never replaces a file") {
  const QuarantinedFile one = moved();
  store.add_blob("right");
  CHECK_THROWS_AS((void)quarantine().restore(one), Refusal);
  CHECK(store.read(path) == "right");
  CHECK(store.read(one.path().text()) == "wrong");
}

TEST_CASE_FIXTURE(JudgedStore, "a file whose record is lost or leads outside is listed, and stays" *
                                   needs_posix()) {
  const QuarantinedFile one = moved();
  const std::string record_path = ".blobcheck/quarantine/" + one.name + ".json";
  store.link("door", outside.path());
  SUBCASE("lost") {
    store.remove(record_path);
  }
  SUBCASE("by its path") {
    store.write(record_path, test::forged_record(one.digest, outside.path("x"), ""));
  }
  SUBCASE("by a link") {
    store.write(record_path, encode({one.digest, "door/new/x"}));
  }
  CHECK_THROWS_AS((void)quarantine().restore(listed().at(0)), Refusal);
  CHECK(store.read(one.path().text()) == "wrong");
  CHECK(platform::Directory::open(outside.path()).list().empty());
}

TEST_CASE_FIXTURE(JudgedStore, "a record whose file never came is listed, and can be purged") {
  store.remove(moved().path().text());
  const QuarantinedFile one = listed().at(0);
  CHECK_FALSE(one.file);
  quarantine().purge(one);
  CHECK(listed().empty());
}

TEST_CASE_FIXTURE(JudgedStore,
                  "a blob damaged twice is kept twice, oldest first, and purged singly") {
  set_aside();
  overwrite("right", "worse");
  judge();
  const QuarantinedFile oldest = moved();
  CHECK(store.read(oldest.path().text()) == "wrong");
  store.write(".blobcheck/quarantine/notes.txt", "not ours");
  quarantine().purge(oldest);
  REQUIRE(listed().size() == 1);
  CHECK(store.read(listed()[0].path().text()) == "worse");
}

TEST_CASE_FIXTURE(JudgedStore, "a blob is moved only once another holder lets go of the lock") {
  std::optional<StoreLock> lock;
  lock.emplace(*judged.inventory, StopCondition()).take();
  CHECK_FALSE(platform::Directory::open(store.path()).try_lock());
  std::thread mover([&] { set_aside(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const bool stayed = store.exists(path);
  lock.reset();
  mover.join();
  CHECK(stayed);
  CHECK_FALSE(store.exists(path));
}

TEST_CASE_FIXTURE(JudgedStore, "a call that was given up neither moves, restores nor purges") {
  const Inventory& inventory = *judged.inventory;
  const Quarantine late(inventory, StopCondition({}, -2 * StopCondition::kUntilGivenUp));
  const std::size_t index = damaged_blobs_in(report, inventory).at(0).blob;
  const platform::FileInfo info = judged.outcomes[index].value().info;
  CHECK_THROWS_AS(late.take(inventory.blobs[index], report.findings[0], info), Refusal);
  CHECK_FALSE(store.exists(".blobcheck"));

  const QuarantinedFile one = moved();
  CHECK_THROWS_AS((void)late.restore(one), Refusal);
  CHECK_THROWS_AS(late.purge(one), Refusal);
  CHECK(store.read(one.path().text()) == "wrong");
  CHECK(listed().at(0).record);
}

}  // namespace
}  // namespace blobcheck::repair
