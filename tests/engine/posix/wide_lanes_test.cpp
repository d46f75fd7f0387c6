#include <atomic>

#include "engine/engine.h"
#include "hash/instruction_sets.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

constexpr std::size_t kFewestWideStreams = 9;
constexpr std::size_t kSegment = 64 * kKiB;

std::atomic<std::uint64_t> bytes_hashed_wide;
std::atomic<bool> was_a_kernel_misused;

void compress_usual(std::span<const hash::Lane> streams, std::size_t blocks) {
  was_a_kernel_misused = was_a_kernel_misused || streams.size() > 2;
  hash::compress_libcrypto(streams, blocks);
}

void compress_wide(std::span<const hash::Lane> streams, std::size_t blocks) {
  was_a_kernel_misused = was_a_kernel_misused || streams.size() < kFewestWideStreams;
  bytes_hashed_wide += streams.size() * blocks * hash::kBlockBytes;
  hash::compress_libcrypto(streams, blocks);
}

constexpr hash::Kernel kUsualKernel{"usual", 2, compress_usual};
constexpr hash::Kernel kWideKernel{"wide", hash::kMaxLanes, compress_wide};

// A machine on which the wide kernel has won its race, and a store in its page cache.
struct TwoKernels : test::Rig {
  TwoKernels() {
    settings.kernel = &kUsualKernel;
    settings.wide_kernel = [] {
      return std::optional(hash::WideKernel{&kWideKernel, kFewestWideStreams});
    };
    settings.stride = kSegment;
    settings.smallest_mapped_blob = kSegment;
  }

  void add(std::size_t count, std::size_t segments) {
    for (std::size_t i = 0; i < count; ++i) {
      blobs.push_back(random.bytes(segments * kSegment + random.below(200)));
      store.add_blob(blobs.back());
    }
  }

  std::vector<Outcome> run(platform::Disk& through) {
    bytes_hashed_wide = 0;
    was_a_kernel_misused = false;
    std::vector<Target> targets;
    for (const std::string& blob : blobs) {
      targets.push_back(
          {StorePath(test::OllamaStore::blob_path(blob)), test::reference_digest(blob)});
    }
    const Context now = begin_run();
    auto outcomes = Engine(store.path(), {now.settings, now.stop, now.pool, through, now.rate,
                                          now.meter, now.state})
                        .inspect(targets);
    CHECK_FALSE(was_a_kernel_misused);
    return outcomes;
  }

  std::uint64_t segments_hashed_wide(platform::Disk& through) {
    for (const Outcome& outcome : run(through)) {
      CHECK(outcome.status == Outcome::Status::verified);
    }
    return bytes_hashed_wide / kSegment;
  }

  struct SolidDisk : platform::Disk {
    platform::Device device_of(const Path& /*path*/, const platform::FileInfo& /*info*/) override {
      return {};
    }
  } cached_disk;
  test::Random random{70};
  Texts blobs;
};

TEST_CASE_FIXTURE(TwoKernels, "a blob goes to the wide kernel once it is known, if it is cached") {
  add(1, 100);
  CHECK(segments_hashed_wide(cached_disk) == 0);
  CHECK(segments_hashed_wide(cached_disk) > 85);
  CHECK(segments_hashed_wide(disk) == 0);
}

TEST_CASE_FIXTURE(TwoKernels, "new blobs go to the wide kernel only if they fill enough lanes") {
  keeps_state = false;
  add(kFewestWideStreams - 1, 8);
  CHECK(segments_hashed_wide(cached_disk) == 0);
  add(8, 8);
  CHECK(segments_hashed_wide(cached_disk) > 110);
}

TEST_CASE_FIXTURE(TwoKernels, "a long new blob stays on the usual kernel while others go wide") {
  add(1, 120);
  segments_hashed_wide(cached_disk);
  add(1, 40);
  const std::uint64_t wide = segments_hashed_wide(cached_disk);
  CHECK(wide > 80);
  CHECK(wide <= 120);
}

TEST_CASE_FIXTURE(TwoKernels,
                  "with two kernels just the damaged blobs are wrong, for 1 to 4 jobs") {
  add(2, 70);
  add(30, 2);
  segments_hashed_wide(cached_disk);
  for (std::size_t i = 1; i < blobs.size(); i += 10) {
    overwrite(blobs[i], test::with_bit_flipped(blobs[i], random.below(blobs[i].size())));
  }
  for (std::size_t round = 0; round < 8; ++round) {
    settings.jobs = round / 2 + 1;
    keeps_state = round % 2 == 0;
    const std::vector<Outcome> outcomes = run(cached_disk);
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      CHECK(outcomes[i].status ==
            (i % 10 == 1 ? Outcome::Status::mismatch : Outcome::Status::verified));
    }
  }
}

}  // namespace
}  // namespace blobcheck::engine
