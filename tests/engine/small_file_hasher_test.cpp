#include <algorithm>
#include <set>

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

struct TinyBlobs : test::Rig {
  TinyBlobs() {
    settings.fewest_batched_files = 1;
    store.add_model("m", {"first", "second", ""});
  }

  [[nodiscard]] std::ptrdiff_t batched_reads() const {
    return std::ranges::count(disk.reads, 0, &test::Read::opening);
  }
};

TEST_CASE_FIXTURE(TinyBlobs,
                  "tiny intact blobs are read once, and a larger one goes the long way") {
  store.add_blob(std::string(test::kStride + 1, 'x'));
  const StoreReport report = check();
  CHECK(report.blobs == BlobCounts{.verified = 4});
  CHECK(report.bytes_read == 11 + test::kStride + 1);
  CHECK(batched_reads() == 3);
}

TEST_CASE_FIXTURE(TinyBlobs, "a batched read changes no finding, whatever happened to a blob") {
  const auto told = [](const StoreReport& report) {
    return test::kinds_of(report.findings) + ": " + report.findings.at(0).message;
  };
  keeps_state = false;
  for (const std::string& bytes :
       std::vector<std::string>{"firsT", "firs", "first!", "", std::string(5, '\0')}) {
    overwrite("first", bytes);
    settings.fewest_batched_files = 1;
    const StoreReport batched = check();
    CHECK(batched_reads() == 3);
    settings.fewest_batched_files = 4;
    CHECK(told(batched) == told(check()));
    CHECK(batched_reads() == 0);
    CHECK(batched.blobs == BlobCounts{.verified = 2, .damaged = 1});
  }
}

TEST_CASE_FIXTURE(TinyBlobs,
                  "a blob whose batched read went wrong is unstable, though it then reads well") {
  for (const bool throws : {false, true}) {
    keeps_state = false;
    disk.after_read = [&](const test::Read& read, std::span<std::byte> bytes) {
      if (read.opening == 0 && bytes.size() == 5) {
        bytes[0] = throws ? throw test::device_fault(read.path) : std::byte{0};
      }
    };
    CHECK(test::kinds_of(check().findings) == "unstable");
  }
}

TEST_CASE_FIXTURE(TinyBlobs,
                  "among tiny blobs of any sizes, only the damaged ones are read again") {
  test::Random random(4);
  keeps_state = false;
  std::set<std::string> damaged;
  constexpr std::size_t kAdded = 60;
  for (std::size_t i = 0; i < kAdded; ++i) {
    const std::size_t largest = i % 2 == 0 ? 200 : test::kStride;
    const std::string bytes = random.bytes(i % 7 == 0 ? largest : random.between(8, largest));
    store.add_model(fmt::format("m{}", i), {bytes});
    if (i % 5 == 0) {
      overwrite(bytes, test::with_bit_flipped(bytes, random.below(bytes.size())));
      damaged.insert(test::reference_digest(bytes).hex);
    }
  }
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    INFO(kernel.name);
    settings.kernel = &kernel;
    const StoreReport report = check();
    std::set<std::string> found;
    std::set<std::string> read_again;
    for (const Finding& finding : report.findings) {
      found.insert(finding.digest.value().hex);
    }
    for (const test::Read& read : disk.reads) {
      if (read.opening > 0) {
        read_again.insert(read.path.substr(read.path.rfind('-') + 1));
      }
    }
    CHECK(found == damaged);
    CHECK(read_again == damaged);
    CHECK(report.blobs.verified == 3 + kAdded - damaged.size());
  }
}

TEST_CASE_FIXTURE(TinyBlobs, "a tiny blob that was damaged is not batched from the cache") {
  overwrite("first", "firsT");
  REQUIRE(check().blobs.damaged == 1);
  check();
  CHECK(batched_reads() == 2);
}

TEST_CASE_FIXTURE(TinyBlobs, "nothing is batched where the run or the disk has a rule on reading") {
  SUBCASE("from the disk") {
    settings.from_disk = true;
  }
  SUBCASE("all synced") {
    settings.syncs_all = true;
  }
  SUBCASE("a deadline") {
    deadline = std::chrono::hours(1);
  }
  SUBCASE("a rotating disk") {
    disk.device.rotates = true;
  }
  SUBCASE("a file system in memory") {
    disk.device.hides_changes = true;
  }
  CHECK(check().blobs == BlobCounts{.verified = 3});
  CHECK(batched_reads() == 0);
}

}  // namespace
}  // namespace blobcheck::engine
