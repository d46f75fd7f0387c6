#include "engine/engine.h"

#include <algorithm>

#include "base/system.h"
#include "platform/error.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

using test::kStride;

constexpr std::string_view kDeviceFaultName = kIsWindows ? "ERROR_IO_DEVICE" : "EIO";
using Status = Outcome::Status;

Texts add_mixed_blobs(test::Rig& rig, test::Random& random, std::size_t count) {
  Texts blobs{""};
  while (blobs.size() < count) {
    blobs.push_back(random.bytes(random.between(8, blobs.size() % 3 == 0 ? 6 * kStride : 300)));
  }
  for (const std::string& blob : blobs) {
    rig.store.add_blob(blob);
  }
  return blobs;
}

// Runs `action` once, after the read of this opening that holds the file's second segment.
void in_the_middle_of(int opening, test::Rig& rig,
                      std::function<void(std::span<std::byte>)> action) {
  rig.disk.after_read = [opening, action = std::move(action)](const test::Read& read,
                                                              std::span<std::byte> bytes) {
    if (read.opening == opening && read.range.offset == kStride) {
      action(bytes);
    }
  };
}

// A blob of four segments in a store of its own.
struct OneBlob : test::Rig {
  OneBlob() { store.add_blob(blob); }
  void damage() { overwrite(blob, test::with_bit_flipped(blob, 3)); }

  const std::string blob = test::Random(20).bytes(4 * kStride);
};

TEST_CASE("among many blobs just the damaged are wrong, on every kernel and with 1 to 4 jobs") {
  test::Random random(21);
  test::Rig rig;
  const Texts blobs = add_mixed_blobs(rig, random, 40);
  for (std::size_t i = 5; i < blobs.size(); i += 10) {
    rig.overwrite(blobs[i], test::with_bit_flipped(blobs[i], random.below(blobs[i].size())));
  }
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    for (std::size_t run = 0; run < 8; ++run) {
      INFO(kernel.name, " run ", run);
      rig.settings.kernel = &kernel;
      rig.settings.jobs = run / 2 + 1;
      rig.keeps_state = run % 2 == 0;
      const auto outcomes = rig.inspect_all(blobs);
      for (std::size_t i = 0; i < blobs.size(); ++i) {
        CHECK(outcomes[i].status == (i % 10 == 5 ? Status::mismatch : Status::verified));
      }
    }
  }
}

TEST_CASE("short reads change no outcome") {
  test::Random random(22);
  test::Rig rig;
  const Texts blobs = add_mixed_blobs(rig, random, 10);
  rig.overwrite(blobs[3], test::with_bit_flipped(blobs[3], 0));
  rig.disk.read_limit = [lengths = test::Random(23)]() mutable { return lengths.between(1, 3000); };
  for (int run = 0; run < 8; ++run) {
    rig.choose_kernel_and_jobs(random);
    rig.settings.from_disk = run % 2 == 1;
    const auto outcomes = rig.inspect_all(blobs);
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      CHECK(outcomes[i].status == (i == 3 ? Status::mismatch : Status::verified));
    }
  }
}

TEST_CASE("an I/O error anywhere makes that blob unreadable, and the others are still verified") {
  test::Random random(24);
  test::Rig rig;
  const Texts blobs = add_mixed_blobs(rig, random, 10);
  for (int run = 0; run < 30; ++run) {
    const std::size_t victim = random.between(1, blobs.size() - 1);
    const std::string path = rig.store.path(test::OllamaStore::blob_path(blobs[victim]));
    const std::uint64_t bad_byte = random.below(blobs[victim].size());
    rig.disk.after_read = [&](const test::Read& read, std::span<std::byte> /*bytes*/) {
      if (read.path == path && read.range.offset <= bad_byte && bad_byte < read.range.end()) {
        throw test::device_fault(path);
      }
    };
    rig.choose_kernel_and_jobs(random);
    const auto outcomes = rig.inspect_all(blobs);
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      CHECK(outcomes[i].status == (i == victim ? Status::unreadable : Status::verified));
    }
    CHECK(outcomes[victim].obstacle->error.kind == ErrorKind::device_fault);
    CHECK(outcomes[victim].obstacle->error.name == kDeviceFaultName);
  }
}

TEST_CASE_FIXTURE(OneBlob, "a blob that cannot be looked at, opened or read again is unreadable") {
  damage();
  SUBCASE("looked at") {
    disk.fails_to_look = true;
  }
  SUBCASE("opened") {
    disk.fails_to_open = true;
  }
  SUBCASE("read again") {
    in_the_middle_of(2, *this, [](auto) { throw test::device_fault("it"); });
  }
  const Outcome outcome = inspect(blob);
  CHECK(outcome.status == Status::unreadable);
  CHECK(outcome.obstacle->error.kind == ErrorKind::device_fault);
  CHECK(outcome.obstacle->error.name == kDeviceFaultName);
}

TEST_CASE_FIXTURE(OneBlob, "damage is confirmed by a whole second read, past the page cache") {
  damage();
  CHECK(inspect(blob).status == Status::mismatch);
  CHECK(bytes_read() == 2 * blob.size());
  for (const test::Read& read : disk.reads) {
    CHECK(read.mode ==
          (read.opening == 2 ? platform::ReadMode::direct : platform::ReadMode::cached));
  }
}

TEST_CASE("two reads that disagree make a blob unstable, whichever of them is right") {
  for (const bool has_checkpoints : {false, true}) {
    for (const auto& [is_damaged, bad_opening] : {std::pair(false, 1), {true, 1}, {true, 2}}) {
      OneBlob rig;
      if (has_checkpoints) {
        rig.inspect(rig.blob);
      }
      if (is_damaged) {
        rig.damage();
      }
      in_the_middle_of(bad_opening, rig, [](auto bytes) { bytes[0] ^= std::byte{1}; });
      const Outcome outcome = rig.inspect(rig.blob);
      CHECK(outcome.status == Status::unstable);
      CHECK(test::contains(outcome.detail, "two reads"));
    }
  }
}

TEST_CASE("a file that changes in either read is unstable, and one that goes is absent") {
  for (const int opening : {1, 2}) {
    const auto status_after = [&](const std::function<void(OneBlob&)>& change) {
      OneBlob rig;
      if (opening == 2) {
        rig.damage();
      }
      in_the_middle_of(opening, rig, [&](auto) { change(rig); });
      return rig.inspect(rig.blob).status;
    };
    const auto remove = [](OneBlob& rig) {
      rig.store.remove(test::OllamaStore::blob_path(rig.blob));
    };
    CHECK(status_after([](OneBlob& rig) { rig.damage(); }) == Status::unstable);
    CHECK(status_after([](OneBlob& rig) { rig.overwrite(rig.blob, "cut"); }) == Status::unstable);
    CHECK(status_after([](OneBlob& rig) { rig.overwrite(rig.blob, rig.blob + "more"); }) ==
          Status::unstable);
    if (kIsWindows) {
      continue;  // Under Wine, a removed file keeps its name until it is closed.
    }
    CHECK(status_after([&](OneBlob& rig) {
            remove(rig);
            rig.store.add_blob(rig.blob);
          }) == Status::unstable);
    CHECK(status_after(remove) == Status::absent);
  }
}

TEST_CASE("a small file that is written just after its right bytes were read is unstable") {
  test::Rig rig;
  rig.store.add_blob("right");
  CHECK(rig.inspect("right").status == Status::verified);
  rig.disk.after_read = [&](const test::Read&, auto) { rig.overwrite("right", "wrong"); };
  CHECK(rig.inspect("right").status == Status::unstable);
}

TEST_CASE_FIXTURE(OneBlob,
                  "other algorithms tell an intact, a damaged and an unstable blob apart") {
  for (const Algorithm algorithm : {Algorithm::sha512, Algorithm::git_sha1}) {
    const auto status_of = [&](const std::string& bytes) {
      store.write("file", bytes);
      const Target target{"file", test::reference_digest(blob, algorithm)};
      return Engine(store.path(), begin_run()).inspect({target}).at(0).status;
    };
    disk.after_read = {};
    CHECK(status_of(blob) == Status::verified);
    CHECK(status_of(test::with_bit_flipped(blob, blob.size() - 1)) == Status::mismatch);
    CHECK(status_of("") == Status::mismatch);
    in_the_middle_of(1, *this, [](auto bytes) { bytes[0] ^= std::byte{1}; });
    CHECK(status_of(blob) == Status::unstable);
  }
}

TEST_CASE_FIXTURE(OneBlob, "a probe reads a wrong file once, and leaves no state") {
  store.write("loose", blob + "more");
  const Outcome outcome =
      Engine(store.path(), begin_run()).probe(store.path("loose"), test::reference_digest(blob));
  REQUIRE(outcome.status == Status::mismatch);
  CHECK(outcome.evidence->actual == test::reference_digest(blob + "more"));
  CHECK(bytes_read() == blob.size() + 4);
  CHECK(state_directory.files().empty());
}

TEST_CASE_FIXTURE(OneBlob, "reading from disk tells whether direct reads were refused") {
  settings.from_disk = true;
  for (const bool refuses : {false, true}) {
    disk.refuses_direct_reads = refuses;
    Engine engine(store.path(), begin_run());
    CHECK(engine.probe(store.path(test::OllamaStore::blob_path(blob)), test::reference_digest(blob))
              .is_intact());
    CHECK(engine.direct_reads_were_refused() == refuses);
  }
}

TEST_CASE("a rotating disk is read one file at a time, each from its first byte to its last") {
  test::Random random(25);
  test::Rig rig;
  const Texts blobs = add_mixed_blobs(rig, random, 16);
  rig.disk.device.rotates = true;
  rig.settings.jobs = 4;
  for (int run = 0; run < 2; ++run) {
    const auto outcomes = rig.inspect_all(blobs);
    CHECK(std::all_of(outcomes.begin(), outcomes.end(), std::mem_fn(&Outcome::is_intact)));
    test::Read last;
    for (const test::Read& read : rig.disk.reads) {
      CHECK(read.range.offset == (read.path == last.path ? last.range.end() : 0));
      last = read;
    }
  }
}

}  // namespace
}  // namespace blobcheck::engine
