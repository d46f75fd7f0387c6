#include "base/thread_pool.h"

#include <array>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("every index is worked on exactly once, however few threads can start") {
  for (const std::size_t most_threads : {0U, 1U, 8U}) {
    ThreadPool pool(most_threads);
    std::vector<int> visits(5000);
    Threads{&pool, 4}.for_each(visits.size(), [&](std::size_t i) { ++visits[i]; });
    CHECK(std::count(visits.begin(), visits.end(), 1) == 5000);
  }
}

TEST_CASE("what a thread throws reaches the caller, and the threads serve again") {
  ThreadPool pool(4);
  const auto fail_at_one = [](std::size_t i) {
    if (i == 4321) {
      throw std::bad_alloc();
    }
  };
  CHECK_THROWS_AS((Threads{&pool, 4}).for_each(5000, fail_at_one), std::bad_alloc);
  CHECK_THROWS_AS((Threads{&pool, 3}).run([&] { fail_at_one(4321); }), std::bad_alloc);
  std::atomic<int> calls{0};
  Threads{&pool, 3}.run([&] { ++calls; });
  CHECK(calls == 3);
}

TEST_CASE("two long pieces run at once, even while another loop hangs") {
  ThreadPool pool(8);
  const auto wait_for = [](const std::atomic<int>& arrived, int count) {
    while (arrived < count) {
      std::this_thread::yield();
    }
  };
  std::atomic<int> hanging{0};
  std::atomic<int> running{0};
  const std::future<void> other = pool.start([&] {
    Threads{&pool, 2}.for_each(2, [&](std::size_t /*index*/) {
      ++hanging;
      wait_for(running, 2);
    });
  });
  wait_for(hanging, 2);
  std::array<std::thread::id, 2> threads;
  Threads{&pool, 2}.for_each(2, [&](std::size_t index) {
    threads.at(index) = std::this_thread::get_id();
    ++running;
    wait_for(running, 2);
  });
  CHECK(threads[0] != threads[1]);
  other.wait();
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
  pool.start(note_thread).get();
  CHECK(thread != std::this_thread::get_id());
  released.set_value();
  hanging.wait();
}

}  // namespace
}  // namespace blobcheck
