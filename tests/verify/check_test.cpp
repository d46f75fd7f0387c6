#include "verify/check.h"

#include "base/text.h"
#include "support/rig.h"
#include "support/testing.h"
#include "verify/progress.h"

namespace blobcheck::verify {
namespace {

using test::kStride;

using test::OllamaStore;

struct TwoModels : test::Rig {
  TwoModels() {
    store.add_model("a", {"of a", "shared"});
    store.add_model("b", {"of b", "shared"});
  }
};

TEST_CASE_FIXTURE(TwoModels, "a shared blob is read and counted once, and counts for each model") {
  const StoreReport report = check();
  CHECK(report.blobs == BlobCounts{.verified = 3});
  CHECK(report.bytes_read == 14);
  REQUIRE(report.models.size() == 2);
  for (const ModelReport& model : report.models) {
    CHECK(model.status == ModelStatus::ok);
    CHECK(model.size == 10);
  }
}

TEST_CASE_FIXTURE(TwoModels, "what a quick run skips is counted as unchanged, with its time") {
  const std::string large(2 * kStride, 'c');
  store.add_model("c", {large});
  settings.quick = true;
  CHECK_FALSE(check().unchanged_since);
  const StoreReport report = check();
  CHECK(report.blobs == BlobCounts{.verified = 3, .unchanged = 1});
  CHECK(report.unchanged_since ==
        saved().stamp(StorePath(OllamaStore::blob_path(large))).value().verified_ns /
            kNanosPerSecond);
}

TEST_CASE_FIXTURE(TwoModels, "a model that is removed after the inventory is not damaged") {
  const test::CheckRun started = list();
  store.remove(OllamaStore::tag_path("b"));
  store.remove(OllamaStore::blob_path("of b"));
  const StoreReport report = started.check().report;
  CHECK(report.findings.empty());
  CHECK(report.models.size() == 1);
  CHECK(report.bytes_read == 10);
}

TEST_CASE_FIXTURE(TwoModels, "a blob that is removed from under a manifest that stays is missing") {
  const test::CheckRun started = list();
  store.remove(OllamaStore::blob_path("of b"));
  const StoreReport report = started.check().report;
  CHECK(test::kinds_of(report.findings) == "missing");
  CHECK(report.models.at(0).status == ModelStatus::ok);
  CHECK(report.models.at(1).status == ModelStatus::damaged);
}

TEST_CASE_FIXTURE(TwoModels, "a manifest that was caught half written is read again, and checked") {
  store.write(OllamaStore::tag_path("c"), R"({"layers":[)");
  const test::CheckRun started = list();
  store.add_model("c", {"of c"});
  const StoreReport report = started.check().report;
  CHECK(report.findings.empty());
  CHECK(report.blobs == BlobCounts{.verified = 4});
}

TEST_CASE_FIXTURE(TwoModels, "a manifest that never holds still is unstable, and not damaged") {
  std::string manifest;
  SUBCASE("unreadable") {
    manifest = "{";
  }
  SUBCASE("naming an absent blob") {
    manifest = OllamaStore::manifest({"absent"});
  }
  const auto rewrite_and_read = [&] {
    store.write(OllamaStore::tag_path("c"), manifest += ' ');
    return store.inventory();
  };
  stores::Store restless = store.as_store();
  restless.read = [&](const stores::ReadContext&) { return rewrite_and_read(); };
  const StoreReport report =
      test::CheckRun(restless, rewrite_and_read(), {}, begin_run()).check().report;
  CHECK(test::kinds_of(report.findings) == "unstable");
}

TEST_CASE_FIXTURE(TwoModels, "a manifest blob that is intact only when read again passes no model" *
                                 needs_posix()) {
  const std::string manifest = OllamaStore::manifest({"never looked at"});
  store.link(OllamaStore::v2_tag_path("c"), store.path(OllamaStore::blob_path(manifest)));
  overwrite(manifest, "misread");
  const test::CheckRun started = list();
  overwrite(manifest, manifest);
  const StoreReport report = started.check().report;
  CHECK(report.verdict() != Verdict::clean);
  CHECK(report.models.at(2).status != ModelStatus::ok);
}

TEST_CASE_FIXTURE(TwoModels, "a refresh keeps an outcome only if its file has not changed since") {
  const test::CheckRun run = list();
  const CheckResult first = run.check();
  REQUIRE(first.report.verdict() == Verdict::clean);
  overwrite("shared", "SHARED");
  disk.clear_record();
  const CheckResult second = verify::check(run.context, refresh(run.context, first).value());
  CHECK(test::kinds_of(second.report.findings) == "digest-mismatch");
  CHECK(disk.paths_read() == Texts{store.path(OllamaStore::blob_path("shared"))});
}

TEST_CASE_FIXTURE(TwoModels, "a blob that there is no time to look for again is not missing") {
  store.remove(OllamaStore::blob_path("shared"));
  stores::Store slow = store.as_store();
  slow.read = [](const stores::ReadContext&) -> Inventory { throw Stopped(); };
  const StoreReport report =
      test::CheckRun(slow, store.inventory(), {}, begin_run()).check().report;
  CHECK(test::kinds_of(report.findings) == "not-reached");
}

TEST_CASE_FIXTURE(TwoModels, "a snapshot after a check has its counts, sizes and findings") {
  overwrite("of b", "of B");
  test::CheckRun run = list();
  CheckProgress progress(run.known);
  run.context.progress = &progress;
  const StoreReport checked = run.check().report;
  const StoreReport snapshot = progress.snapshot(scope).report;
  CHECK(snapshot.blobs == BlobCounts{.verified = 2, .damaged = 1});
  CHECK(snapshot.models.at(0).size == checked.models.at(0).size);
  CHECK(test::kinds_of(snapshot.findings) == "digest-mismatch");
}

TEST_CASE_FIXTURE(TwoModels, "a snapshot calls nothing intact that was not read") {
  const StoreReport report = CheckProgress(list().known).snapshot(scope).report;
  CHECK(report.verdict() == Verdict::incomplete);
  CHECK(report.blobs == BlobCounts{.unverified = store.inventory().blobs.size()});
}

TEST_CASE_FIXTURE(TwoModels,
                  "an unreadable record excuses a mismatch unless a blob beside it is intact") {
  overwrite("shared", "SHARED");
  const auto unreadable = std::make_shared<UnreadableFile>(UnreadableFile{"trees/x.json", {}});
  for (const bool is_alone : {true, false}) {
    Inventory inventory = store.inventory();
    for (Blob& blob : inventory.blobs) {
      if (!is_alone || blob.digest == test::reference_digest("shared")) {
        blob.unreadable_record = unreadable;
      }
    }
    const StoreReport report =
        test::CheckRun(store.as_store(), inventory, {}, begin_run()).check().report;
    CHECK(test::kinds_of(report.findings) == (is_alone ? "unreadable" : "digest-mismatch"));
  }
}

TEST_CASE_FIXTURE(TwoModels, "what a damaged manifest blob names is not believed" * needs_posix()) {
  const std::string manifest = OllamaStore::manifest({"shared"});
  store.link(OllamaStore::v2_tag_path("c"), store.path(OllamaStore::blob_path(manifest)));
  overwrite(manifest, OllamaStore::manifest({"absent"}));
  CHECK(test::kinds_of(check().findings) == "digest-mismatch");
}

TEST_CASE_FIXTURE(TwoModels,
                  "an unreadable directory counts against a model only if that was not found") {
  Inventory inventory = store.inventory();
  inventory.findings.push_back({FindingKind::unreadable, "manifests/unreadable"});
  const auto verdict_on = [&](const std::string& model) {
    return test::CheckRun(store.as_store(), inventory, {{model}}, begin_run())
        .check()
        .report.verdict();
  };
  CHECK(verdict_on("a") == Verdict::clean);
  CHECK(verdict_on("hidden") == Verdict::incomplete);
}

TEST_CASE_FIXTURE(TwoModels, "a check of one model reports its damage, and no other's") {
  overwrite("of b", "of B");
  store.write(OllamaStore::tag_path("unreadable"), "{");
  scope.models = {"A"};
  const StoreReport report = check();
  CHECK(report.findings.empty());
  CHECK(report.blobs == BlobCounts{.verified = 2});
  scope.models = {"b:latest"};
  CHECK(test::kinds_of(check().findings) == "digest-mismatch");
}

TEST_CASE_FIXTURE(TwoModels, "shards read each blob once between them, and pass no model in part") {
  Texts blobs;
  for (int i = 0; i < 20; ++i) {
    blobs.push_back(std::to_string(i));
  }
  store.add_model("many", blobs);
  Texts read;
  for (std::uint64_t index = 0; index < 3; ++index) {
    scope.shard = Shard{index, 3};
    CHECK(check().models.at(2).status == ModelStatus::unverified);
    const Texts paths = disk.paths_read();
    read.insert(read.end(), paths.begin(), paths.end());
  }
  CHECK(read.size() == 23);
  sort_unique(read);
  CHECK(read.size() == 23);
}

}  // namespace

}  // namespace blobcheck::verify
