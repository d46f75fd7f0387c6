// TBB ends the process if one of its threads cannot start, and a thread of its own that hangs on a
// disk is lost for good. So every slot of the arena is reserved for the pool's threads, which join
// it for one loop at a time, and TBB starts none.
//
// ThreadSanitizer cannot see how the installed libtbb hands tasks over, so this file is built
// without it. It does see each thread come from the pool and go back.
#include "engine/workers.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "platform/limits.h"

namespace blobcheck::engine {
namespace {

// Enough for the lanes of a large machine, and for the reads that they keep in flight.
constexpr std::size_t kMostThreads = 128;
constexpr std::size_t kArenaSlots = 64;
constexpr std::size_t kIndicesPerTask = 64;

// Keeps the first exception of any thread.
class FirstFailure {
 public:
  void watch(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = failure_ ? failure_ : std::current_exception();
    }
  }

  void rethrow() const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

 private:
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace

struct Workers::Arena {
  std::mutex in_use;
  tbb::task_arena slots{kArenaSlots, kArenaSlots};
};

Workers::Workers() : Workers(std::min(kMostThreads, platform::threads_that_fit())) {}

Workers::Workers(std::size_t most_threads)
    : arena_(std::make_unique<Arena>()), pool_(most_threads) {}

Workers::~Workers() = default;

void Workers::on_each(std::size_t count, const std::function<void()>& work) {
  FirstFailure failure;
  std::vector<std::future<void>> others;
  others.reserve(count);
  failure.watch([&] {
    while (others.size() + 1 < count) {
      std::function<void()> task = [&] { failure.watch(work); };
      auto started = pool_.try_start(task);
      if (!started) {
        break;
      }
      others.push_back(std::move(*started));
    }
    work();
  });
  for (const std::future<void>& other : others) {
    other.wait();
  }
  failure.rethrow();
}

void Workers::for_each_index(std::size_t count, std::size_t indices,
                             const std::function<void(std::size_t)>& work) {
  using Range = tbb::blocked_range<std::size_t>;
  const auto work_through = [&](const Range& range) {
    for (std::size_t index = range.begin(); index != range.end(); ++index) {
      work(index);
    }
  };
  const Range all(0, indices, kIndicesPerTask);
  const std::size_t threads = std::min({count, kArenaSlots, indices / kIndicesPerTask / 2});
  // A loop that is already there may hang, and must not draw this one's threads in.
  const std::unique_lock arena(arena_->in_use, std::try_to_lock);
  if (threads <= 1 || !arena) {
    work_through(all);
    return;
  }
  FirstFailure failure;
  const auto loop = [&] {
    tbb::parallel_for(all, [&](const Range& part) { failure.watch([&] { work_through(part); }); });
  };
  tbb::task_group group;
  arena_->slots.execute([&] { group.run(loop); });
  on_each(threads, [&] { arena_->slots.execute([&] { group.wait(); }); });
  failure.rethrow();
}

void Workers::for_each_long_piece(std::size_t count, std::size_t pieces,
                                  const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  on_each(std::min(count, pieces), [&] {
    for (std::size_t piece = next++; piece < pieces; piece = next++) {
      work(piece);
    }
  });
}

}  // namespace blobcheck::engine
