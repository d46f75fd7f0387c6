#include "engine/read_plan.h"

#include "support/bytes.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

TEST_CASE("any plan keeps within the buffer budget, the jobs and the limit on open files") {
  test::Random random(60);
  for (int round = 0; round < 2000; ++round) {
    CAPTURE(round);
    const hash::Kernel kernel{"any", random.between(1, hash::kMaxLanes), nullptr};
    const Settings settings{.kernel = &kernel,
                            .jobs = random.between(1, 1ULL << random.below(11)),
                            .from_disk = random.below(2) == 0};
    const Demands demands{.rotates = random.below(8) == 0,
                          .rate_limit = random.below(2) * (1ULL << random.below(36)),
                          .open_file_limit = random.between(8, 2000)};
    const ReadPlan plan = plan_reads(settings, demands);
    const std::size_t per_stream = plan.chunk_bytes + plan.reads_ahead * plan.ahead_chunk_bytes;
    CHECK(plan.workers * (plan.lanes + 1) * per_stream <= kBufferBudget);
    CHECK((plan.workers >= 1 && plan.workers <= settings.jobs));
    CHECK((plan.lanes >= 1 && plan.lanes <= kernel.lanes));
    CHECK((plan.mapped_chunk_bytes >= 128 * kKiB || demands.rate_limit != 0));
    CHECK(plan.workers * plan.lanes * plan.mapped_chunk_bytes <= kBufferBudget);
    CHECK(plan.workers * plan.lanes < demands.open_file_limit);
    for (const std::size_t chunk : {plan.chunk_bytes, plan.ahead_chunk_bytes}) {
      CHECK((chunk % platform::kPageBytes == 0 && settings.stride % chunk == 0));
    }
  }
}

TEST_CASE("every job and lane is used, unless the disk rotates or the rate is low") {
  const hash::Kernel kernel{"any", 8, nullptr};
  const auto streams = [&](const Demands& demands) {
    const ReadPlan plan = plan_reads({.kernel = &kernel, .jobs = 6}, demands);
    return plan.workers * plan.lanes;
  };
  CHECK(streams({}) == 48);
  CHECK(streams({.rate_limit = kGiB}) == 48);
  CHECK(streams({.rate_limit = kMiB}) == 1);
  CHECK(streams({.rotates = true}) == 1);
}

TEST_CASE("a wide kernel is planned only for much work that may be in the page cache") {
  static constexpr hash::Kernel kUsual{"usual", 2, nullptr};
  static constexpr hash::Kernel kWide{"wide", 16, nullptr};
  Settings settings{.kernel = &kUsual,
                    .wide_kernel =
                        [] {
                          return std::optional(hash::WideKernel{&kWide, 9});
                        },
                    .jobs = 2};
  Demands demands{.mappable_bytes = kGiB};
  const ReadPlan plan = plan_reads(settings, demands);
  CHECK(plan.wide.has_value());
  CHECK(plan.lanes == 2);
  CHECK(plan.workers * kWide.lanes * plan.wide_chunk_bytes <= kBufferBudget);
  SUBCASE("little work") {
    demands.mappable_bytes = 100 * kMiB;
  }
  SUBCASE("a rate limit") {
    demands.rate_limit = kGiB;
  }
  SUBCASE("a rotating disk") {
    demands.rotates = true;
  }
  SUBCASE("few open files") {
    demands.open_file_limit = 40;
  }
  SUBCASE("from the disk") {
    settings.from_disk = true;
  }
  SUBCASE("many workers") {
    settings.jobs = 64;
    demands.mappable_bytes = 100 * kGiB;
    demands.open_file_limit = 4096;
  }
  CHECK_FALSE(plan_reads(settings, demands).wide.has_value());
}

TEST_CASE("a rotating disk makes its own files be read in sequence, and no later ones") {
  struct TwoDisks : test::FaultyDisk {
    std::optional<platform::FileInfo> examine(const Path& path) override {
      auto info = FaultyDisk::examine(path);
      info->device += path.filename() == "slow" ? 1U : 0U;
      return info;
    }
    platform::Device device_of(const Path& path, const platform::FileInfo& /*info*/) override {
      return {.rotates = path.filename() == "slow"};
    }
  } disks;
  test::Rig rig;
  const std::string bytes = test::Random(1).bytes(8 * test::kStride);
  for (const char* const name : {"slow", "a", "b"}) {
    rig.store.write(name, bytes);
  }
  const hash::Kernel two_lanes{"", 2, [](std::span<const hash::Lane> lanes, std::size_t blocks) {
                                 for (std::size_t i = 0; i < lanes.size(); ++i) {
                                   hash::available_kernels().back().compress(lanes.subspan(i, 1),
                                                                             blocks);
                                 }
                               }};
  rig.settings.kernel = &two_lanes;
  const Context run = rig.begin_run();
  Engine engine(rig.store.path(), {run.settings, run.stop, run.pool, disks, run.rate, run.meter});
  const Digest digest = test::reference_digest(bytes);
  engine.inspect({{"slow", digest}});
  disks.clear_record();
  engine.inspect({{"a", digest}, {"b", digest}});
  CHECK(disks.reads.at(0).path != disks.reads.at(1).path);
}

}  // namespace
}  // namespace blobcheck::engine
