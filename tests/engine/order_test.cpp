#include <set>

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

using test::kStride;

// On one lane, so that the order of the reads is that of the queue.
struct OrderRig : test::Rig {
  OrderRig() { settings.kernel = &hash::available_kernels().back(); }

  void add(const std::vector<std::size_t>& sizes) {
    for (const std::size_t size : sizes) {
      store.add_blob(blobs.emplace_back(random.bytes(size)));
    }
  }
  // The blobs that one run touched, by their places in `blobs`.
  std::vector<std::size_t> run() {
    inspect_all(blobs);
    std::vector<std::size_t> order;
    for (const std::string& path : disk.paths_read()) {
      for (std::size_t i = 0; i < blobs.size(); ++i) {
        if (path == store.path(test::OllamaStore::blob_path(blobs[i]))) {
          order.push_back(i);
        }
      }
    }
    return order;
  }
  // Each run has a deadline, and ends after its first read.
  std::vector<std::size_t> bounded_runs(std::size_t count) {
    deadline = std::chrono::hours(1);
    interrupt_after(1);
    std::vector<std::size_t> firsts;
    while (firsts.size() < count) {
      firsts.push_back(run().at(0));
    }
    return firsts;
  }

  test::Random random{50};
  Texts blobs;
};

using Order = std::vector<std::size_t>;

TEST_CASE_FIXTURE(OrderRig, "small blobs are read first, and then the large, largest first") {
  add({2 * kStride, 4 * kStride, 100, 3 * kStride});
  CHECK(run() == Order{2, 1, 3, 0});
}

TEST_CASE_FIXTURE(OrderRig, "a blob that failed last time is read first, until it is intact") {
  add({2 * kStride, 4 * kStride, 100});
  overwrite(blobs[0], test::with_bit_flipped(blobs[0], 0));
  CHECK(run() == Order{2, 1, 0});
  overwrite(blobs[0], blobs[0]);
  CHECK(run() == Order{0, 2, 1});
  CHECK(run() == Order{2, 1, 0});
}

TEST_CASE_FIXTURE(OrderRig,
                  "a bounded quick run reads small blobs before a large one under suspicion") {
  add({3 * kStride, 2 * kStride, 100});
  deadline = std::chrono::hours(1);
  overwrite(blobs[0], test::with_bit_flipped(blobs[0], 0));
  run();
  overwrite(blobs[0], test::with_bit_flipped(blobs[0], 1));
  settings.quick = true;
  CHECK(run() == Order{2, 0});
}

TEST_CASE_FIXTURE(OrderRig, "damage that a quick run tells anyway does not go first") {
  add({2 * kStride, 100});
  settings.quick = true;
  overwrite(blobs[0], test::with_bit_flipped(blobs[0], 0));
  run();
  CHECK(run() == Order{1, 0});
}

TEST_CASE_FIXTURE(OrderRig, "bounded runs take the large blob that was tried longest ago") {
  add({4 * kStride, 2 * kStride, 3 * kStride});
  CHECK(bounded_runs(6) == Order{1, 2, 0, 1, 2, 0});
}

TEST_CASE_FIXTURE(OrderRig, "bounded runs go round the small blobs in turn") {
  add({10, 20, 30, 40, 50});
  const Order firsts = bounded_runs(10);
  CHECK(std::set(firsts.begin(), firsts.begin() + 5).size() == 5);
  CHECK(std::equal(firsts.begin(), firsts.begin() + 5, firsts.begin() + 5));
}

TEST_CASE_FIXTURE(OrderRig, "small and large blobs take turns when the small use up a run") {
  add({2 * kStride, 10, 20, 30});
  const Order firsts = bounded_runs(6);
  CHECK(Order{firsts[1], firsts[3], firsts[5]} == Order{0, 0, 0});
  CHECK(std::set{firsts[0], firsts[2], firsts[4]} == std::set<std::size_t>{1, 2, 3});
}

TEST_CASE_FIXTURE(OrderRig, "a run that had no time to begin a blob costs the small ones no turn") {
  add({2 * kStride, 10});
  deadline = std::chrono::hours(1);
  const Share no_time{.last_start = StopCondition::Clock::now()};
  {
    const test::CheckRun run = list();
    REQUIRE_FALSE(verify::is_all_read(verify::read_share(run.context, run.known, no_time), scope));
  }
  CHECK(bounded_runs(1) == Order{1});
}

}  // namespace
}  // namespace blobcheck::engine
