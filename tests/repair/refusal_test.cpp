#include "repair/install.h"
#include "repair/store_repair.h"
#include "report/phrases.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

// A damaged blob, and a backup that has its bytes.
struct Repairable : test::Rig {
  Repairable() {
    store.add_model("m", {"right"});
    overwrite("right", "wrong");
    backup.write("copy", "right");
  }
  Finding repair() {
    stores::Store source = store.as_store();
    source.read = [this](const stores::ReadContext& /*reading*/) {
      if (is_too_late_to_list) {
        throw Stopped();
      }
      return inventory();
    };
    const test::CheckRun run(source, inventory(), scope, begin_run());
    const RepairOptions options{.from = {backup.path()}, .offline = true};
    report = repair_store(run.context, run.known, {}, options, Unrepaired::stay).report;
    return report.findings.at(0);
  }
  [[nodiscard]] Inventory inventory() const {
    Inventory read = store.inventory();
    read.read_only_reason = read_only_reason;
    return read;
  }

  const std::string path = test::OllamaStore::blob_path("right");
  const test::Scratch backup;
  std::string read_only_reason;
  bool is_too_late_to_list = false;
  StoreReport report;
};

TEST_CASE_FIXTURE(Repairable, "a blob is replaced only once its store is not read-only") {
  read_only_reason = "it is on ice";
  CHECK(report::actions_text(repair()) == "not repaired: it is on ice");
  CHECK(store.read(path) == "wrong");
  read_only_reason = {};
  CHECK(repair().repaired);
  CHECK(store.read(path) == "right");
}

TEST_CASE_FIXTURE(Repairable, "a blob whose reads disagree is not replaced") {
  disk.after_read = [&](const test::Read& read, std::span<std::byte> bytes) {
    bytes[0] ^= std::byte{read.path == store.path(path) && read.opening == 1};
  };
  CHECK(repair().kind == FindingKind::unstable);
  CHECK(store.read(path) == "wrong");
}

TEST_CASE_FIXTURE(Repairable, "a copy of an intact file that reads back wrong is not installed") {
  disk.after_read = [&](const test::Read& read, std::span<std::byte> bytes) {
    bytes[0] ^= std::byte{test::contains(read.path, ".blobcheck")};
  };
  CHECK(test::contains(report::actions_text(repair()), "did not read back"));
  CHECK(store.read(path) == "wrong");
}

TEST_CASE_FIXTURE(Repairable, "a repaired blob is not read again under its final name") {
  CHECK(repair().repaired);
  CHECK(report.blobs.verified == 1);
  REQUIRE(disk.reads.size() > 1);
  disk.reads.pop_back();  // Its header's.
  CHECK(disk.reads.back().path.starts_with(store.path(".blobcheck/work")));
}

TEST_CASE_FIXTURE(Repairable,
                  "what was repaired is reported even with no time to list the store again") {
  is_too_late_to_list = true;
  CHECK(repair().has_action(Action::Kind::repaired));
  CHECK(report.findings.size() == 1);
  CHECK(store.read(path) == "right");
}

TEST_CASE_FIXTURE(Repairable, "a verified copy is installed only if the call was not given up") {
  test::CheckRun run = list();
  const verify::CheckResult checked = run.check();
  Finding finding = checked.report.findings.at(0);
  const Inventory& listed = *checked.inventory;
  const std::vector<QuarantinedFile> quarantined;
  const WantedBlob wanted{listed, run.store.rules, quarantined, listed.blobs.at(0),
                          checked.outcomes.at(0).value()};
  StagedCopy copy(listed, wanted.blob, run.engine);
  copy.copy_from(platform::File::open_to_read(backup.path("copy")), 5, false);

  const StopCondition given_up({}, -2 * StopCondition::kUntilGivenUp);
  CHECK_THROWS_AS(install(wanted, copy, finding, given_up), Refusal);
  CHECK(store.read(path) == "wrong");
  CHECK_FALSE(store.exists(".blobcheck/quarantine"));
  install(wanted, copy, finding, {});
  CHECK(store.read(path) == "right");
}

}  // namespace
}  // namespace blobcheck::repair
