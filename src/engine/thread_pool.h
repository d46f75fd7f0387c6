#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>

namespace blobcheck::engine {

// Threads that start when they are first needed, and then last. A task gets a thread of its own, so
// one that hangs on a dead disk holds up no other.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t most_threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // Does not wait for a task that still runs, which must therefore own what it uses.
  ~ThreadPool();

  // Nothing, with the task left as it was, if no thread is free and no more can start. Otherwise
  // the task is taken, and destroyed before its future is ready.
  std::optional<std::future<void>> try_start(std::function<void()>& task);
  // The same, but the caller's own thread then does the task.
  std::future<void> start_or_run(std::function<void()> task);
  // For a caller that must not hang. The task may get a thread beyond the pool's limit, or wait for
  // one. Only in a process that can start no thread at all does the caller do it.
  std::future<void> start_elsewhere(std::function<void()> task);

  [[nodiscard]] std::size_t busy_threads() const;

 private:
  struct Shared;

  // Both need the lock.
  bool has_free_thread(std::size_t most_threads);
  std::future<void> post(std::function<void()> task);

  std::shared_ptr<Shared> shared_;
};

}  // namespace blobcheck::engine
