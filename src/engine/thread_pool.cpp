#include "engine/thread_pool.h"

namespace blobcheck::engine {

Helpers::~Helpers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wakeup_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

std::future<void> Helpers::start(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  if (tasks_.size() >= idle_ && threads_.size() < most_threads_) {
    threads_.emplace_back([this] { serve(); });
  }
  std::future<void> done = tasks_.emplace_back(std::move(task)).get_future();
  lock.unlock();
  wakeup_.notify_one();
  return done;
}

void Helpers::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wakeup_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) {
      return;
    }
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace blobcheck::engine
