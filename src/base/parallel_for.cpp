#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/thread_pool.h"

// TBB ends the process if one of its threads cannot start, and a thread of its own that hangs on a
// disk is lost for good. So every slot of the arena is reserved for the pool's threads, and TBB
// starts none. Each loop has its own arena, so that one that hangs cannot draw in another's
// threads.
//
// ThreadSanitizer cannot see how the installed libtbb hands tasks over, so this file is built
// without it. It does see each thread come from the pool and go back.
namespace blobcheck {

void Threads::for_each(std::size_t indices, const std::function<void(std::size_t)>& work,
                       std::size_t grain) const {
  constexpr std::size_t kMostSlots = 64;
  const Threads used{pool, std::min({count, kMostSlots, indices / grain})};
  if (pool == nullptr || used.count <= 1) {
    for (std::size_t index = 0; index < indices; ++index) {
      work(index);
    }
    return;
  }
  using Range = tbb::blocked_range<std::size_t>;
  std::atomic<bool> has_failed{false};
  std::exception_ptr failure;
  const auto work_through = [&](const Range& range) {
    try {
      for (std::size_t index = range.begin(); index != range.end() && !has_failed; ++index) {
        work(index);
      }
    } catch (...) {
      if (!has_failed.exchange(true)) {
        failure = std::current_exception();
      }
    }
  };
  tbb::task_arena arena(static_cast<int>(used.count), static_cast<unsigned>(used.count));
  tbb::task_group group;
  // The first thread to arrive starts the loop. If it were started here, and `run` then ran out of
  // memory, no thread would do it, and the group's destructor would wait forever.
  std::mutex mutex;
  bool has_started = false;
  const auto take_part = [&] {
    if (const std::lock_guard lock(mutex); !std::exchange(has_started, true)) {
      group.run([&] {
        tbb::parallel_for(Range(0, indices, grain), work_through, tbb::simple_partitioner());
      });
    }
    group.wait();
  };
  used.run([&] { arena.execute(take_part); });
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace blobcheck
