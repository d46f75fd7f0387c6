#include "base/thread_pool.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

// The libraries' pools start all their threads at once, and fail or end the process if one cannot
// start. Under a container's limit on tasks or memory, a check must go on with fewer.
namespace blobcheck {
namespace {

// Enough for the lanes of a large machine, and for the reads that they keep in flight.
constexpr std::size_t kMostThreads = 128;

std::exception_ptr exception_from(const std::function<void()>& task) {
  try {
    task();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

void fulfil(std::promise<void>& done, std::exception_ptr failure) {
  if (failure) {
    done.set_exception(std::move(failure));
  } else {
    done.set_value();
  }
}

std::future<void> run_here(const std::function<void()>& task) {
  std::promise<void> done;
  fulfil(done, exception_from(task));
  return done.get_future();
}

}  // namespace

struct ThreadPool::Shared : std::enable_shared_from_this<Shared> {
  struct Task {
    std::function<void()> work;
    std::promise<void> done;
  };

  std::mutex mutex;
  std::condition_variable has_task;
  std::deque<Task> queue;
  std::vector<std::thread> threads;
  std::size_t most_threads = 0;
  std::size_t busy = 0;
  bool is_closed = false;

  void serve() {
    while (std::optional<Task> task = next_task()) {
      std::exception_ptr failure = exception_from(task->work);
      task->work = nullptr;
      {
        const std::lock_guard lock(mutex);
        --busy;
      }
      fulfil(task->done, std::move(failure));
    }
  }

  std::optional<Task> next_task() {
    std::unique_lock lock(mutex);
    has_task.wait(lock, [&] { return is_closed || !queue.empty(); });
    if (is_closed) {
      return std::nullopt;
    }
    Task task = std::move(queue.front());
    queue.pop_front();
    return task;
  }

  // This and `post` need the lock.
  bool has_free_thread(std::size_t limit) {
    while (busy >= threads.size()) {
      if (threads.size() >= limit) {
        return false;
      }
      try {
        threads.emplace_back([self = shared_from_this()] { self->serve(); });
      } catch (const std::system_error&) {
        return false;
      }
    }
    return true;
  }

  std::future<void> post(std::function<void()> work) {
    std::future<void> result = queue.emplace_back(Task{std::move(work)}).done.get_future();
    ++busy;
    has_task.notify_one();
    return result;
  }
};

ThreadPool::ThreadPool(std::size_t room) : shared_(std::make_shared<Shared>()) {
  shared_->most_threads = std::min(room, kMostThreads);
}

ThreadPool::~ThreadPool() {
  std::unique_lock lock(shared_->mutex);
  const bool is_idle = shared_->busy == 0;
  shared_->is_closed = true;
  lock.unlock();
  shared_->has_task.notify_all();
  for (std::thread& thread : shared_->threads) {
    if (is_idle) {
      thread.join();
    } else {
      thread.detach();
    }
  }
}

std::optional<std::future<void>> ThreadPool::try_start(std::function<void()>& task) {
  const std::lock_guard lock(shared_->mutex);
  if (!shared_->has_free_thread(shared_->most_threads)) {
    return std::nullopt;
  }
  return shared_->post(std::move(task));
}

std::future<void> ThreadPool::start_or_run(std::function<void()> task) {
  auto started = try_start(task);
  return started ? std::move(*started) : run_here(task);
}

std::future<void> ThreadPool::start(std::function<void()> task) {
  if (shared_->most_threads > 0) {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->has_free_thread(std::numeric_limits<std::size_t>::max()) ||
        !shared_->threads.empty()) {
      return shared_->post(std::move(task));
    }
  }
  return run_here(task);
}

std::size_t ThreadPool::busy_threads() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->busy;
}

void Threads::run(const std::function<void()>& work) const {
  std::vector<std::future<void>> others;
  others.reserve(count);
  const std::exception_ptr failure = exception_from([&] {
    while (pool != nullptr && others.size() + 1 < count) {
      std::function<void()> task = [&work] { work(); };
      auto started = pool->try_start(task);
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
  if (failure) {
    std::rethrow_exception(failure);
  }
  for (std::future<void>& other : others) {
    other.get();
  }
}

}  // namespace blobcheck
