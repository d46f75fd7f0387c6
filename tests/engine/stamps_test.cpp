#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

using test::kStride;
using Status = Outcome::Status;

using namespace std::chrono_literals;

struct QuickRig : test::Rig {
  QuickRig() {
    settings.quick = true;
    store.add_blob(blob);
  }
  Status run() { return inspect(blob).status; }
  // From now on the disk gives a wrong bit, under a file that has not changed.
  void decay() {
    disk.after_read = [](const test::Read& read, std::span<std::byte> bytes) {
      bytes[0] ^= std::byte{read.range.offset == 0};
    };
  }
  void shift_stamp(std::chrono::nanoseconds by) {
    state::Stamp stamp = saved().stamp(StorePath(path)).value();
    stamp.verified_ns += by.count();
    saved().save(StorePath(path), stamp);
  }

  const std::string blob = test::Random(30).bytes(3 * kStride);
  const std::string path = test::OllamaStore::blob_path(blob);
};

TEST_CASE_FIXTURE(QuickRig, "a quick run reads nothing of a blob that was verified and synced") {
  CHECK(run() == Status::verified);
  CHECK(disk.syncs == 1);
  const Outcome outcome = inspect(blob);
  CHECK(outcome.status == Status::unchanged);
  CHECK(outcome.since_ns == saved().stamp(StorePath(path)).value().verified_ns);
  CHECK(disk.reads.empty());
}

TEST_CASE_FIXTURE(QuickRig, "a full run earns a stamp, and takes no stamp's word") {
  settings.quick = false;
  run();
  CHECK(run() == Status::verified);
  CHECK(bytes_read() == blob.size());
  settings.quick = true;
  CHECK(run() == Status::unchanged);
}

TEST_CASE_FIXTURE(QuickRig, "a quick run always reads a small blob, and skips one a byte larger") {
  const Texts blobs{blob.substr(0, kStride), blob.substr(0, kStride + 1)};
  store.add_model("m", blobs);
  inspect_all(blobs);
  const auto outcomes = inspect_all(blobs);
  CHECK(outcomes[0].status == Status::verified);
  CHECK(outcomes[1].status == Status::unchanged);
}

TEST_CASE_FIXTURE(QuickRig, "a file earns a stamp only once it has settled") {
  settings.settling_time = 1h;
  SUBCASE("just written") {}
  SUBCASE("just written, with an old mtime") {
    store.backdate(path, 5h);
  }
  run();
  CHECK(run() == Status::verified);
  disk.extra_age_ns = std::chrono::nanoseconds(2h).count();
  run();
  CHECK(run() == Status::unchanged);
}

TEST_CASE_FIXTURE(QuickRig, "a blob whose sync fails is verified, and earns no stamp") {
  disk.fails_to_sync = true;
  CHECK(run() == Status::verified);
  disk.fails_to_sync = false;
  CHECK(run() == Status::verified);
}

TEST_CASE_FIXTURE(QuickRig, "on a remote device a stamp is neither earned nor trusted") {
  disk.device.is_remote = true;
  run();
  disk.device.is_remote = false;
  CHECK(run() == Status::verified);
  disk.device.is_remote = true;
  CHECK(run() == Status::verified);
}

TEST_CASE_FIXTURE(QuickRig, "where times hide changes, a stamp is neither earned nor trusted") {
  for (bool* hides : {&disk.device.hides_changes, &disk.files_hide_changes}) {
    *hides = true;
    run();
    *hides = false;
    CHECK(run() == Status::verified);
    *hides = true;
    CHECK(run() == Status::verified);
    *hides = false;
  }
}

TEST_CASE_FIXTURE(QuickRig, "where times hide changes, known damage is not told unread") {
  overwrite(blob, test::with_bit_flipped(blob, 1));
  run();
  disk.files_hide_changes = true;
  deadline = 0s;
  CHECK(run() == Status::not_reached);
}

TEST_CASE_FIXTURE(QuickRig, "a blob is synced before its first byte is read") {
  int reads_before_sync = 0;
  disk.after_read = [&](const test::Read& /*read*/, std::span<std::byte> /*bytes*/) {
    reads_before_sync += disk.syncs == 0 ? 1 : 0;
  };
  CHECK(run() == Status::verified);
  CHECK(reads_before_sync == 0);
}

TEST_CASE_FIXTURE(QuickRig, "direct reads that may be cached are told, and count as no earlier") {
  settings.from_disk = true;
  const auto warns = [&] {
    const test::CheckRun once = list();
    CHECK(once.check().report.blobs.verified == 1);
    return once.engine.direct_reads_were_refused();
  };
  CHECK_FALSE(warns());
  disk.device.caches_direct_reads = true;
  CHECK(warns());
  saved().erase_stamp(StorePath(path));
  CHECK(warns());
  CHECK(saved().stamp(StorePath(path)).value().verified_from_disk_ns == 0);
  settings.from_disk = false;
  CHECK(run() == Status::unchanged);
}

TEST_CASE_FIXTURE(QuickRig, "a stamp holds only for the same inode, size, times and digest") {
  run();
  const state::Stamp earned = saved().stamp(StorePath(path)).value();
  std::vector<state::Stamp> others(5, earned);
  ++others[0].identity.inode;
  ++others[1].identity.size;
  ++others[2].identity.mtime_ns;
  ++others[3].identity.ctime_ns;
  others[4].digest = test::reference_digest("another");
  for (const state::Stamp& other : others) {
    saved().save(StorePath(path), other);
    CHECK(run() == Status::verified);
  }
  saved().save(StorePath(path), earned);
  CHECK(run() == Status::unchanged);
}

TEST_CASE_FIXTURE(QuickRig, "a quick run catches a write to a stamped blob") {
  run();
  overwrite(blob, test::with_bit_flipped(blob, 1));
  CHECK(run() == Status::mismatch);
}

TEST_CASE_FIXTURE(QuickRig, "a stamp holds up to the maximum age, and never from the future") {
  settings.max_age = 10h;
  run();
  shift_stamp(-9h);
  CHECK(run() == Status::unchanged);
  shift_stamp(-2h);
  CHECK(run() == Status::verified);
  shift_stamp(1h);
  CHECK(run() == Status::verified);
}

TEST_CASE_FIXTURE(QuickRig, "from disk, only a read that was really direct counts as earlier") {
  run();
  settings.from_disk = disk.refuses_direct_reads = true;
  CHECK(run() == Status::verified);
  disk.refuses_direct_reads = false;
  CHECK(run() == Status::verified);
  CHECK(run() == Status::unchanged);
  settings.from_disk = false;
  CHECK(run() == Status::unchanged);
}

TEST_CASE_FIXTURE(QuickRig, "a check that fails in any way erases the stamp") {
  settings.from_disk = true;
  run();
  SUBCASE("damaged") {
    decay();
  }
  SUBCASE("unreadable") {
    disk.fails_to_open = true;
  }
  SUBCASE("unstable") {
    disk.after_read = [](const test::Read& read, std::span<std::byte> bytes) {
      bytes[0] ^= std::byte{read.opening == 1};
    };
  }
  settings.quick = false;
  CHECK_FALSE(inspect(blob).is_intact());
  const state::Stamp stamp = saved().stamp(StorePath(path)).value();
  CHECK(stamp.verified_ns == 0);
  CHECK(stamp.verified_from_disk_ns == 0);
}

TEST_CASE_FIXTURE(QuickRig, "a blob that was damaged is next read past the cache, until intact") {
  decay();
  CHECK(run() == Status::mismatch);
  disk.after_read = {};
  settings.quick = false;
  CHECK(run() == Status::verified);
  CHECK(disk.reads.at(0).mode == platform::ReadMode::direct);
  run();
  CHECK(disk.reads.at(0).mode == platform::ReadMode::cached);
}

TEST_CASE_FIXTURE(QuickRig,
                  "out of time, a quick run still tells known damage, and a full one hints") {
  overwrite(blob, test::with_zeros(blob, 4096, 4096));
  const Outcome found = inspect(blob);
  deadline = 0s;
  const Outcome recalled = inspect(blob);
  REQUIRE(recalled.status == Status::mismatch);
  CHECK(recalled.since_ns > 0);
  CHECK(recalled.evidence->actual == found.evidence->actual);
  CHECK(recalled.evidence->zeros.runs == Ranges{{4096, 4096}});
  settings.quick = false;
  const Outcome hinted = inspect(blob);
  CHECK(hinted.status == Status::not_reached);
  CHECK(test::contains(hinted.detail, "damaged when it was last read"));
}

TEST_CASE_FIXTURE(QuickRig, "known damage is not told of a file that has been written since") {
  overwrite(blob, test::with_bit_flipped(blob, 1));
  run();
  overwrite(blob, blob);
  deadline = 0s;
  CHECK(run() == Status::not_reached);
}

TEST_CASE_FIXTURE(QuickRig, "a state directory that cannot be used changes no verdict") {
  state_directory.write("stamps", "in the way");
  state_directory.write("checkpoints", "in the way");
  CHECK(run() == Status::verified);
  CHECK(run() == Status::verified);
  decay();
  CHECK(run() == Status::mismatch);
}

}  // namespace
}  // namespace blobcheck::engine
