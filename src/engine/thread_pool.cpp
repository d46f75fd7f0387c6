#include "engine/thread_pool.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <thread>
#include <vector>

namespace blobcheck::engine {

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

std::optional<std::future<void>> ThreadPool::try_start(std::function<void()>& task) {
  std::promise<void> done;
  std::future<void> result = done.get_future();
  const std::lock_guard lock(shared_->mutex);
  if (shared_->busy == shared_->threads.size()) {
    if (shared_->threads.size() == shared_->most_threads) {
      return std::nullopt;
    }
    try {
      shared_->threads.emplace_back([shared = shared_] { shared->queue.run(); });
    } catch (const std::system_error&) {
      return std::nullopt;
    }
  }
  boost::asio::post(shared_->queue,
                    [shared = shared_.get(), task = std::move(task),
                     done = std::move(done)]() mutable { shared->run(task, done); });
  ++shared_->busy;
  return result;
}

std::future<void> ThreadPool::start_or_run(std::function<void()> task) {
  if (auto started = try_start(task)) {
    return std::move(*started);
  }
  std::packaged_task<void()> here(std::cref(task));
  here();
  return here.get_future();
}

std::size_t ThreadPool::busy_threads() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->busy;
}

}  // namespace blobcheck::engine
