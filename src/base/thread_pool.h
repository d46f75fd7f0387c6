#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>

namespace blobcheck {

// The threads of a process. They start when they are first needed, and then last. Each task gets a
// thread of its own, so one that hangs on a failed disk holds up no other. Safe to share.
class ThreadPool {
 public:
  // `room` is how many threads the process has memory for. With 0, the caller does all the work.
  explicit ThreadPool(std::size_t room);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // Does not wait for a task that still runs, which must therefore own what it uses.
  ~ThreadPool();

  // For a caller that must not hang. The task may get a thread beyond the pool's limit, or wait for
  // one. It is destroyed before its future is ready.
  std::future<void> start(std::function<void()> task);
  // Runs the task on the caller's thread if no other is free.
  std::future<void> start_or_run(std::function<void()> task);

  [[nodiscard]] std::size_t busy_threads() const;

 private:
  friend struct Threads;
  struct Shared;

  // Takes the task only if a thread is free or can start.
  std::optional<std::future<void>> try_start(std::function<void()>& task);

  std::shared_ptr<Shared> shared_;
};

// The part of a pool that one piece of work may use. Both calls return when all the work is done,
// and throw its first exception. Where threads cannot start, fewer do the work.
struct Threads {
  // For loops in which each index takes microseconds, such as one stat call.
  static constexpr std::size_t kShortTasks = 64;

  ThreadPool* pool = nullptr;
  std::size_t count = 1;  // The caller's thread is one of them.

  // Calls `work` once on each thread.
  void run(const std::function<void()>& work) const;
  // Calls `work` with each index below `indices`, in any order, `grain` of them to a task.
  void for_each(std::size_t indices, const std::function<void(std::size_t)>& work,
                std::size_t grain = 1) const;
};

}  // namespace blobcheck
