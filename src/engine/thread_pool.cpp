#include "engine/thread_pool.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

namespace blobcheck::engine {
namespace {

std::future<void> run_here(const std::function<void()>& task) {
  std::packaged_task<void()> here(std::cref(task));
  here();
  return here.get_future();
}

}  // namespace

// asio::thread_pool would start all its threads at once, and fail if one cannot start.
struct ThreadPool::Shared {
  boost::asio::io_context queue;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> stays_open{
      queue.get_executor()};
  std::mutex mutex;
  std::vector<std::thread> threads;
  std::size_t most_threads = 0;
  std::size_t busy = 0;

  void run(std::function<void()>& task, std::promise<void>& done) {
    std::exception_ptr failure;
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    task = nullptr;
    {
      const std::lock_guard lock(mutex);
      --busy;
    }
    failure ? done.set_exception(std::move(failure)) : done.set_value();
  }
};

ThreadPool::ThreadPool(std::size_t most_threads) : shared_(std::make_shared<Shared>()) {
  shared_->most_threads = most_threads;
}

ThreadPool::~ThreadPool() {
  const bool is_idle = busy_threads() == 0;
  shared_->queue.stop();
  for (std::thread& thread : shared_->threads) {
    is_idle ? thread.join() : thread.detach();
  }
}

bool ThreadPool::has_free_thread(std::size_t most_threads) {
  while (shared_->busy >= shared_->threads.size()) {
    if (shared_->threads.size() >= most_threads) {
      return false;
    }
    try {
      shared_->threads.emplace_back([shared = shared_] { shared->queue.run(); });
    } catch (const std::system_error&) {
      return false;
    }
  }
  return true;
}

std::future<void> ThreadPool::post(std::function<void()> task) {
  std::promise<void> done;
  std::future<void> result = done.get_future();
  boost::asio::post(shared_->queue,
                    [shared = shared_.get(), task = std::move(task),
                     done = std::move(done)]() mutable { shared->run(task, done); });
  ++shared_->busy;
  return result;
}

std::optional<std::future<void>> ThreadPool::try_start(std::function<void()>& task) {
  const std::lock_guard lock(shared_->mutex);
  if (!has_free_thread(shared_->most_threads)) {
    return std::nullopt;
  }
  return post(std::move(task));
}

std::future<void> ThreadPool::start_or_run(std::function<void()> task) {
  auto started = try_start(task);
  return started ? std::move(*started) : run_here(task);
}

std::future<void> ThreadPool::start_elsewhere(std::function<void()> task) {
  if (shared_->most_threads > 0) {
    const std::lock_guard lock(shared_->mutex);
    if (has_free_thread(std::numeric_limits<std::size_t>::max()) || !shared_->threads.empty()) {
      return post(std::move(task));
    }
  }
  return run_here(task);
}

std::size_t ThreadPool::busy_threads() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->busy;
}

}  // namespace blobcheck::engine
