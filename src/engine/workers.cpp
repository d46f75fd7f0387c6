// ThreadSanitizer cannot see how the installed libtbb hands tasks over. So this file is built
// without it, and each task passes through a mutex, which it does see, on the way in and out.

#include "engine/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace blobcheck::engine {

void on_each_worker(std::size_t workers, const std::function<void()>& work) {
  if (workers <= 1) {
    work();
    return;
  }
  static std::mutex handover;
  const auto hand_over = [] { const std::lock_guard lock(handover); };
  std::exception_ptr failure;
  const auto task = [&] {
    hand_over();
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(handover);
      failure = std::current_exception();
    }
    hand_over();
  };

  // --jobs may ask for more threads than there are CPUs.
  const tbb::global_control allowance(tbb::global_control::max_allowed_parallelism, workers);
  tbb::task_arena arena(static_cast<int>(workers));
  hand_over();
  arena.execute([&] {
    tbb::task_group group;
    for (std::size_t i = 1; i < workers; ++i) {
      group.run(task);
    }
    group.run_and_wait(task);
  });
  hand_over();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void for_each_index(std::size_t workers, std::size_t count,
                    const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kBatch = 64;
  std::atomic<std::size_t> next{0};
  on_each_worker(std::min(workers, count / kBatch / 2), [&] {
    for (std::size_t first = next.fetch_add(kBatch); first < count;
         first = next.fetch_add(kBatch)) {
      for (std::size_t index = first; index < std::min(count, first + kBatch); ++index) {
        work(index);
      }
    }
  });
}

}  // namespace blobcheck::engine
