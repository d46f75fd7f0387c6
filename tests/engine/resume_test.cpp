#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

using test::kStride;
using Status = Outcome::Status;

struct CutRig : test::Rig {
  CutRig() {
    settings.quick = true;
    store.add_blob(blob);
    interrupt_after(2 * kStride);
  }
  Outcome run_until_decided() {
    for (int run = 0; run < 200; ++run) {
      if (Outcome outcome = inspect(blob); outcome.status != Status::not_reached) {
        return outcome;
      }
    }
    return {};
  }
  Status run_to_the_end() {
    disk.after_read = {};
    return inspect(blob).status;
  }
  void learn_checkpoints() {
    run_to_the_end();
    saved().erase_stamp(StorePath(test::OllamaStore::blob_path(blob)));
    interrupt_after(2 * kStride);
  }

  const std::string blob = test::Random(40).bytes(9 * kStride + 77);
};

TEST_CASE_FIXTURE(CutRig, "runs that are cut short read each byte once, and add up to unchanged") {
  std::uint64_t total = 0;
  for (int run = 0; run < 4; ++run) {
    CHECK(inspect(blob).status == Status::not_reached);
    total += bytes_read();
  }
  CHECK(inspect(blob).status == Status::unchanged);
  CHECK(total + bytes_read() == blob.size());
  CHECK(inspect(blob).status == Status::unchanged);
  CHECK(bytes_read() == 0);
}

TEST_CASE("runs that are cut short anywhere add up to the true verdict, on any kernel and jobs") {
  test::Random random(41);
  for (int round = 0; round < 32; ++round) {
    CAPTURE(round);
    CutRig rig;
    rig.choose_kernel_and_jobs(random);
    if (round % 2 == 1) {
      rig.learn_checkpoints();
    }
    const bool is_damaged = round % 4 >= 2;
    const std::string on_disk = test::with_bit_flipped(rig.blob, random.below(rig.blob.size()));
    if (is_damaged) {
      rig.overwrite(rig.blob, on_disk);
    }
    rig.interrupt_after(random.between(1, 4 * kStride));
    const Outcome outcome = rig.run_until_decided();
    REQUIRE(outcome.is_intact() != is_damaged);
    if (is_damaged) {
      REQUIRE(outcome.status == Status::mismatch);
      CHECK(outcome.evidence->actual == test::reference_digest(on_disk));
    }
  }
}

TEST_CASE_FIXTURE(CutRig, "a run that is cut in the middle of a segment goes on from there") {
  settings.stride = kMiB;
  const std::string large = test::Random(42).bytes(kMiB + 5);
  store.add_blob(large);
  CHECK(inspect(large).status == Status::not_reached);
  const std::uint64_t first = bytes_read();
  REQUIRE(first < kMiB);
  disk.after_read = {};
  CHECK(inspect(large).status == Status::unchanged);
  CHECK(first + bytes_read() == large.size());
}

TEST_CASE_FIXTURE(CutRig, "a confirmation that is cut short tells no damage, and goes on later") {
  overwrite(blob, test::with_zeros(blob, kStride, 6 * kStride));
  interrupt_after(blob.size() + 1);
  const Outcome first = inspect(blob);
  CHECK(first.status == Status::not_reached);
  CHECK(test::contains(first.detail, "not yet confirmed"));
  const Outcome second = inspect(blob);
  REQUIRE(second.status == Status::mismatch);
  CHECK(bytes_read() < blob.size());
  CHECK(second.evidence->zeros.runs == Ranges{{kStride, 6 * kStride}});
}

TEST_CASE_FIXTURE(CutRig, "wrong checkpoints do not keep cut runs from finding a blob intact") {
  saved().save(test::reference_digest(blob), {kStride, std::vector<ChainValue>(9)});
  CHECK(run_until_decided().status == Status::unchanged);
}

TEST_CASE_FIXTURE(CutRig, "a write to the part that a cut run has read is caught by the next") {
  inspect(blob);
  overwrite(blob, test::with_bit_flipped(blob, 0));
  CHECK(run_to_the_end() == Status::mismatch);
}

TEST_CASE_FIXTURE(CutRig, "unfinished work is dropped wherever a stamp would not count") {
  bool sync_fails = false;
  engine::Settings later = settings;
  SUBCASE("a full run") {
    later.quick = false;
  }
  SUBCASE("too old") {
    later.max_age = {};
  }
  SUBCASE("not read from disk") {
    later.from_disk = true;
  }
  SUBCASE("another stride") {
    later.stride = 2 * kStride;
  }
  SUBCASE("not synced") {
    sync_fails = true;
  }
  disk.fails_to_sync = sync_fails;
  CHECK(inspect(blob).status == Status::not_reached);
  settings = later;
  CHECK(run_to_the_end() == Status::verified);
  CHECK(bytes_read() == blob.size());
}

TEST_CASE("a cut run erases the stamp only if it has seen a bad segment") {
  for (const bool decays : {false, true}) {
    CutRig rig;
    rig.run_to_the_end();
    rig.settings.quick = false;
    rig.interrupt_after(2 * kStride);
    rig.disk.after_read = [decays, cut = rig.disk.after_read](const test::Read& read,
                                                              std::span<std::byte> bytes) {
      bytes[0] ^= std::byte{decays};
      cut(read, bytes);
    };
    CHECK(rig.inspect(rig.blob).status == Status::not_reached);
    const auto stamp = rig.saved().stamp(StorePath(test::OllamaStore::blob_path(rig.blob)));
    CHECK((stamp.value().verified_ns == 0) == decays);
  }
}

}  // namespace
}  // namespace blobcheck::engine
