#include "repair/protection/protect.h"
#include "repair/quarantine/set_aside.h"
#include "repair/store_repair.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

using test::OllamaStore;

// A store whose listings are counted, and a backup to repair it from.
struct CountedStore : test::Rig {
  test::CheckRun& start() {
    stores::Store counted = store.as_store();
    counted.read = [this, read = counted.read](const stores::ReadContext& reading) {
      ++listings;
      return read(reading);
    };
    listings = 0;
    return run.emplace(counted, store.inventory(), scope, begin_run());
  }
  StoreReport repair(const Selection& selection = {}) {
    const RepairOptions options{.from = {backup.path()}, .offline = true};
    return repair_store(run->context, run->known, selection, options, Unrepaired::stay).report;
  }
  void damage_two_blobs() {
    for (const std::string content : {"first", "second"}) {
      store.add_model(content, {content});
      overwrite(content, std::string(content.size(), 'x'));
      backup.write(content, content);
    }
  }
  // The backup has a copy of each. Of those that do not fit, a blob is lost.
  void damage_manifests(int fitting, int misfitting) {
    for (int i = 0; i < fitting + misfitting; ++i) {
      const std::string name = fmt::format("m{}", i);
      store.add_model(name, {name});
      backup.write(OllamaStore::tag_path(name), store.read(OllamaStore::tag_path(name)));
      store.write(OllamaStore::tag_path(name), "{");
      if (i >= fitting) {
        store.remove(OllamaStore::blob_path(name));
      }
    }
  }

  const Selection only_first = [](const std::string& path) {
    return path == OllamaStore::blob_path("first");
  };
  const test::Scratch backup;
  std::optional<test::CheckRun> run;
  int listings = 0;
};

TEST_CASE_FIXTURE(CountedStore,
                  "a repair of a part repairs only the selected blob, and lists nothing") {
  damage_two_blobs();
  start().context.is_part = true;
  const StoreReport report = repair(only_first);
  CHECK(store.read(OllamaStore::blob_path("first")) == "first");
  CHECK(store.read(OllamaStore::blob_path("second")) == "xxxxxx");
  CHECK(report.blobs == BlobCounts{.verified = 1, .damaged = 1});
  CHECK(listings == 0);
}

TEST_CASE_FIXTURE(CountedStore, "only the selected blob is moved to quarantine") {
  damage_two_blobs();
  verify::CheckResult checked = start().check();
  StoreLock lock(*checked.inventory, {});
  set_damage_aside(run->context, checked, only_first, Unrepaired::go_to_quarantine, lock);
  CHECK(store.files("blobs") == Texts{OllamaStore::blob_path("second")});
}

TEST_CASE_FIXTURE(CountedStore, "a check that is given every outcome reads no blob") {
  damage_two_blobs();
  const verify::CheckResult first = start().check();
  start().known = {first.inventory, verify::Outcomes(2, engine::Outcome())};
  CHECK(test::kinds_of(run->check().report.findings) == "not-reached not-reached");
  CHECK(disk.paths_read().empty());
}

TEST_CASE_FIXTURE(
    CountedStore,
    "protect deletes the copy of a removed blob, but not when it is given only a part") {
  store.add_model("kept", {"kept"});
  store.add_model("removed", {"removed"});
  const auto has_copy_after_protect = [&](bool is_part) {
    start().context.is_part = is_part;
    verify::CheckResult checked = run->check();
    protect_store(run->context, checked, {});
    return store.exists(".blobcheck/protection/" + test::reference_digest("removed").file_name() +
                        ".copy");
  };
  REQUIRE(has_copy_after_protect(false));
  store.remove(OllamaStore::tag_path("removed"));
  store.remove(OllamaStore::blob_path("removed"));
  CHECK(has_copy_after_protect(true));
  CHECK_FALSE(has_copy_after_protect(false));
}

TEST_CASE_FIXTURE(CountedStore, "only the selected manifest is restored") {
  damage_manifests(2, 0);
  start();
  repair([](const std::string& path) { return path == OllamaStore::tag_path("m1"); });
  CHECK(store.read(OllamaStore::tag_path("m0")) == "{");
  CHECK(store.read(OllamaStore::tag_path("m1")) == OllamaStore::manifest({"m1"}));
}

TEST_CASE_FIXTURE(CountedStore,
                  "of many manifests those that fit are restored, in as few listings as for two") {
  int each = 1;
  SUBCASE("two") {}
  SUBCASE("twenty") {
    each = 10;
  }
  damage_manifests(each, each);
  start();
  const StoreReport report = repair();
  for (int i = 0; i < 2 * each; ++i) {
    const std::string name = fmt::format("m{}", i);
    CHECK(store.read(OllamaStore::tag_path(name)) ==
          (i < each ? OllamaStore::manifest({name}) : "{"));
  }
  CHECK(std::ranges::count(report.findings, true, &Finding::repaired) == each);
  CHECK(listings == 8);
}

}  // namespace
}  // namespace blobcheck::repair
