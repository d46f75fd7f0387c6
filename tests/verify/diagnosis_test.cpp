#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::verify {
namespace {

using test::kStride;

struct OneModel : test::Rig {
  OneModel() { store.add_model("m", {blob}); }
  Finding only_finding() {
    const StoreReport report = check();
    REQUIRE(report.findings.size() == 1);
    return report.findings[0];
  }

  const std::string blob = test::Random(70).bytes(4 * kStride);
  const std::string path = test::OllamaStore::blob_path(blob);
};

TEST_CASE_FIXTURE(OneModel, "a damaged blob gets one finding, of the first kind that fits") {
  const std::string holed = test::with_zeros(blob, 4096, 4096);
  const std::vector<std::pair<std::string, std::string>> cases{
      {std::string(blob.size(), '\0'), "zero-filled"},
      {std::string(1, '\0'), "zero-filled"},
      {std::string(blob.size() + 1, '\0'), "zero-filled"},
      {"", "truncated"},
      {blob.substr(0, blob.size() - 1), "truncated"},
      {holed.substr(0, 3 * 4096UL), "truncated"},
      {blob + "x", "oversized"},
      {holed + "x", "oversized"},
      {holed, "zero-ranges"},
      {test::with_zeros(blob, 4100, 4096), "digest-mismatch"},
      {test::with_bit_flipped(blob, 5), "digest-mismatch"}};
  for (const auto& [bytes, kind] : cases) {
    overwrite(blob, bytes);
    const StoreReport report = check();
    REQUIRE(test::kinds_of(report.findings) == kind);
    CHECK(report.findings[0].actual_digest == test::reference_digest(bytes));
    CHECK(report.findings[0].size == bytes.size());
    CHECK(report.blobs == BlobCounts{.damaged = 1});
  }
}

TEST_CASE_FIXTURE(OneModel, "a finding names the file, its digest, its role and every model") {
  store.add_model("also", {blob});
  overwrite(blob, test::with_zeros(blob, 4096, 8192));
  const Finding finding = only_finding();
  CHECK(finding.path == path);
  CHECK(finding.digest == test::reference_digest(blob));
  CHECK(finding.role == "model");
  CHECK(finding.models == Texts{"also:latest", "m:latest"});
  CHECK(finding.ranges == Ranges{{4096, 8192}});
}

TEST_CASE("a blob of zeros, or an empty one, is intact if it matches its digest") {
  test::Rig rig;
  rig.store.add_model("m", {"", std::string(3 * kStride, '\0')});
  const StoreReport report = rig.check();
  CHECK(report.findings.empty());
  CHECK(report.blobs == BlobCounts{.verified = 2});
}

TEST_CASE_FIXTURE(OneModel, "a mismatch has ranges only if checkpoints can tell") {
  check();
  overwrite(blob, test::with_bit_flipped(test::with_bit_flipped(blob, kStride), 2 * kStride));
  CHECK(only_finding().ranges == Ranges{{kStride, 2 * kStride}});
  keeps_state = false;
  CHECK(only_finding().ranges.empty());
}

TEST_CASE_FIXTURE(OneModel, "an absent blob or a dangling symlink is missing") {
  store.remove(path);
  CHECK(only_finding().kind == FindingKind::missing);
  POSIX_SUBCASE("link") {
    store.link(path, "nowhere");
    CHECK(only_finding().kind == FindingKind::missing);
    CHECK(test::contains(only_finding().message, "nowhere"));
  }
}

TEST_CASE_FIXTURE(OneModel,
                  "a directory or a pipe under a blob's name is not a file, and is not read") {
  store.remove(path);
  SUBCASE("directory") {
    store.make_directory(path);
  }
  POSIX_SUBCASE("pipe") {
    store.make_pipe(path);
  }
  CHECK(only_finding().kind == FindingKind::not_a_file);
  CHECK(disk.reads.empty());
}

TEST_CASE_FIXTURE(OneModel, "a missing blob is pointed out only in a file that has its bytes") {
  store.remove(path);
  store.write("blobs/download", test::with_bit_flipped(blob, 0));
  CHECK(check().findings.at(0).found_at == std::nullopt);
  store.write("blobs/download", blob);
  CHECK(check().findings.at(0).found_at == "blobs/download");
}

TEST_CASE_FIXTURE(OneModel,
                  "a wrong size for an intact blob blames that manifest and its model alone") {
  std::string manifest = test::OllamaStore::manifest({blob});
  store.write(test::OllamaStore::tag_path("wrong"), manifest.insert(manifest.size() - 3, "0"));
  const StoreReport report = check();
  REQUIRE(test::kinds_of(report.findings) == "manifest-size");
  CHECK(report.findings[0].path == test::OllamaStore::tag_path("wrong"));
  CHECK(report.blobs == BlobCounts{.verified = 1});
  CHECK(report.models.at(0).status == ModelStatus::ok);
  CHECK(report.models.at(1).status == ModelStatus::damaged);
}

TEST_CASE_FIXTURE(OneModel,
                  "an unused blob is an orphan if it is intact, and damage if it is not") {
  store.add_blob("unused");
  CHECK(only_finding().kind == FindingKind::orphan);
  CHECK(check().verdict() == Verdict::clean);
  overwrite("unused", "Unused");
  CHECK(only_finding().kind == FindingKind::digest_mismatch);
}

TEST_CASE_FIXTURE(OneModel, "no blob is called an orphan while a manifest is unreadable") {
  store.write(test::OllamaStore::tag_path("m"), "{");
  CHECK(only_finding().kind == FindingKind::manifest_invalid);
}

TEST_CASE_FIXTURE(OneModel, "what could not be checked leaves its model unverified, and says why") {
  std::string kind;
  SUBCASE("unreadable") {
    kind = "unreadable";
    disk.fails_to_open = true;
    CHECK(only_finding().error.value().name == (kIsWindows ? "ERROR_IO_DEVICE" : "EIO"));
  }
  SUBCASE("not reached") {
    kind = "not-reached";
    deadline = std::chrono::seconds(0);
  }
  SUBCASE("unstable") {
    kind = "unstable";
    disk.after_read = [&](const test::Read&, std::span<std::byte>) { overwrite(blob, blob); };
  }
  const StoreReport report = check();
  CHECK(test::kinds_of(report.findings) == kind);
  CHECK(report.verdict() == Verdict::incomplete);
  CHECK(report.blobs == BlobCounts{.unverified = 1});
  CHECK(report.models.at(0).status == ModelStatus::unverified);
}

TEST_CASE_FIXTURE(OneModel, "a name that need not be a digest is never taken for damage") {
  overwrite(blob, "other bytes");
  Inventory inventory = store.inventory();
  inventory.blobs.at(0).name_is_certain = false;
  CHECK(test::kinds_of(
            test::CheckRun(store.as_store(), inventory, {}, begin_run()).check().report.findings) ==
        "no-digest");
}

}  // namespace
}  // namespace blobcheck::verify
