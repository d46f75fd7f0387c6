#include "verify/layout.h"

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::verify {
namespace {

TEST_CASE("any layout keeps within the buffer budget, the jobs and the limit on open files") {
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
    const Layout layout = choose_layout(settings, demands);
    const std::size_t per_stream =
        layout.chunk_bytes + layout.reads_ahead * layout.ahead_chunk_bytes;
    CHECK(layout.workers * (layout.lanes + 1) * per_stream <= kBufferBudget);
    CHECK((layout.workers >= 1 && layout.workers <= settings.jobs));
    CHECK((layout.lanes >= 1 && layout.lanes <= kernel.lanes));
    CHECK(layout.workers * layout.lanes < demands.open_file_limit);
    for (const std::size_t chunk : {layout.chunk_bytes, layout.ahead_chunk_bytes}) {
      CHECK((chunk % io::kPageBytes == 0 && settings.stride % chunk == 0));
    }
  }
}

TEST_CASE("every job and lane is used, unless the disk rotates or the rate is low") {
  const hash::Kernel kernel{"any", 8, nullptr};
  const auto streams = [&](const Demands& demands) {
    const Layout layout = choose_layout({.kernel = &kernel, .jobs = 6}, demands);
    return layout.workers * layout.lanes;
  };
  CHECK(streams({}) == 48);
  CHECK(streams({.rate_limit = kGiB}) == 48);
  CHECK(streams({.rate_limit = kMiB}) == 1);
  CHECK(streams({.rotates = true}) == 1);
}

}  // namespace
}  // namespace blobcheck::verify
