#include "repair/store_repair.h"

#include "report/phrases.h"
#include "support/one_range_registry.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

// An intact blob on a disk that fails to read one of its sectors.
struct BadSector {
  static constexpr ByteRange kSector{12288, 4096};

  BadSector() {
    rig.store.add_blob(content);
    rig.store.write(fmt::format("manifests-v2/127.0.0.1%3A{}/test/m/latest", registry.port()),
                    test::OllamaStore::manifest({content}));
    original = platform::info_of(path).value();
  }

  // A new file under the same name lies elsewhere on the disk.
  [[nodiscard]] bool is_original() const { return platform::info_of(path)->is_same_file(original); }

  // `fails` is given the number of each try to read the sector, from 1.
  void fail_if(const std::function<bool(int)>& fails) {
    tries = 0;
    rig.disk.after_read = [this, fails](const test::Read& read, std::span<std::byte> /*bytes*/) {
      const bool is_hit = read.range.offset < kSector.end() && kSector.offset < read.range.end();
      if (read.path == path && is_hit && is_original() && fails(++tries)) {
        throw test::device_fault(path);
      }
    };
  }

  int tries_before_a_check_gives_up() {
    fail_if([](int /*nth*/) { return true; });
    REQUIRE(test::kinds_of(rig.check().findings) == "unreadable");
    return tries;
  }

  StoreReport repair() {
    const test::CheckRun run = rig.list();
    return repair_store(run.context, run.known, {}, {.network = {.allows_plain_http = true}},
                        Unrepaired::stay)
        .report;
  }

  test::ScopedVariable no_proxy{"no_proxy", "*"};
  test::Rig rig;
  std::string content = test::Random(3).bytes(50'000);
  std::string path = rig.store.path(test::OllamaStore::blob_path(content));
  test::OneRangeRegistry registry{content, kSector};
  platform::FileInfo original;
  int tries = 0;
};

TEST_CASE_FIXTURE(BadSector, "a sector that keeps giving EIO is all that is fetched for its blob") {
  fail_if([](int /*nth*/) { return true; });
  const StoreReport report = repair();
  REQUIRE(test::kinds_of(report.findings) == "unreadable");
  CHECK(report.findings[0].repaired);
  CHECK(report.bytes_fetched == kSector.length);
  CHECK_FALSE(is_original());
  CHECK(test::read_file(path) == content);
  CHECK(rig.store.read(report.findings[0].quarantined_to.value().text()) == content);
}

TEST_CASE_FIXTURE(BadSector, "an EIO that passes leaves the intact blob in place, and verified") {
  const int patience = tries_before_a_check_gives_up();
  fail_if([=](int nth) { return nth <= patience; });
  const StoreReport report = repair();
  CHECK(report.findings.empty());
  CHECK(report.blobs.verified == 1);
  CHECK(report.bytes_fetched == 0U);
  CHECK(is_original());
}

TEST_CASE_FIXTURE(BadSector, "an EIO that comes and goes leaves the blob in place, unverified") {
  const int patience = tries_before_a_check_gives_up();
  fail_if([=](int nth) { return nth % (patience + 1) != 0; });
  const StoreReport report = repair();
  REQUIRE(test::kinds_of(report.findings) == "unreadable");
  CHECK(test::contains(report::actions_text(report.findings[0]), "come and go"));
  CHECK(report.bytes_fetched == 0U);
  CHECK(is_original());
}

}  // namespace
}  // namespace blobcheck::repair
