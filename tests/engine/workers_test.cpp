#include "engine/workers.h"

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

TEST_CASE("every index is worked on exactly once, however few threads can start") {
  for (const std::size_t most_threads : {0U, 1U, 8U}) {
    Workers workers(most_threads);
    std::vector<int> visits(5000);
    workers.for_each_index(4, visits.size(), [&](std::size_t i) { ++visits[i]; });
    CHECK(std::count(visits.begin(), visits.end(), 1) == 5000);
  }
}

TEST_CASE("what a thread throws reaches the caller, and the workers serve again") {
  Workers workers(4);
  const auto fail_at_one = [](std::size_t i) {
    if (i == 4321) {
      throw std::bad_alloc();
    }
  };
  CHECK_THROWS_AS(workers.for_each_index(4, 5000, fail_at_one), std::bad_alloc);
  CHECK_THROWS_AS(workers.on_each(3, [&] { fail_at_one(4321); }), std::bad_alloc);
  std::atomic<int> calls{0};
  workers.on_each(3, [&] { ++calls; });
  CHECK(calls == 3);
}

TEST_CASE("a thread serves one task after another, and a task that hangs holds up no other") {
  ThreadPool pool(2);
  std::promise<void> released;
  const std::future<void> hanging = pool.start_or_run([&] { released.get_future().wait(); });
  std::set<std::thread::id> threads;
  for (int i = 0; i < 20; ++i) {
    pool.start_or_run([&] { threads.insert(std::this_thread::get_id()); }).get();
  }
  CHECK(threads.size() == 1);
  CHECK_FALSE(threads.contains(std::this_thread::get_id()));
  CHECK(pool.busy_threads() == 1);
  released.set_value();
  hanging.wait();
}

TEST_CASE("work that must not hang its caller gets a thread though hung tasks fill the pool") {
  ThreadPool pool(1);
  std::promise<void> released;
  const std::future<void> hanging = pool.start_or_run([&] { released.get_future().wait(); });
  std::thread::id thread;
  const auto note_thread = [&] { thread = std::this_thread::get_id(); };
  pool.start_or_run(note_thread).get();
  CHECK(thread == std::this_thread::get_id());
  pool.start_elsewhere(note_thread).get();
  CHECK(thread != std::this_thread::get_id());
  released.set_value();
  hanging.wait();
}

TEST_CASE("a rotating disk makes its own files be read in sequence, and no later ones") {
  struct TwoDisks : test::FaultyDisk {
    std::optional<platform::FileInfo> look_at(const Path& path) override {
      auto info = FaultyDisk::look_at(path);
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
  Engine engine(rig.store.path(),
                {run.settings, run.stop, run.workers, disks, run.rate, run.meter});
  const Digest digest = test::reference_digest(bytes);
  engine.inspect({{"slow", digest}});
  disks.clear_record();
  engine.inspect({{"a", digest}, {"b", digest}});
  CHECK(disks.reads.at(0).path != disks.reads.at(1).path);
}

}  // namespace
}  // namespace blobcheck::engine
