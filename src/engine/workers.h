#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "engine/thread_pool.h"

namespace blobcheck::engine {

// All the threads of a process, and the ways of spreading work over them. Where threads cannot
// start, the work is done by fewer. Safe to share between threads.
class Workers {
 public:
  // By default, as many as this process has room for.
  Workers();
  explicit Workers(std::size_t most_threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  ThreadPool& pool() { return pool_; }

  // Calls `work` on up to `count` threads, the caller's among them, and returns when all have.
  void on_each(std::size_t count, const std::function<void()>& work);

  // Calls `work` with each index below `indices`, on up to `count` threads.
  void for_each_index(std::size_t count, std::size_t indices,
                      const std::function<void(std::size_t)>& work);
  // The same for work that is long, of which even two pieces are worth two threads.
  void for_each_long_piece(std::size_t count, std::size_t pieces,
                           const std::function<void(std::size_t)>& work);

 private:
  struct Arena;

  std::unique_ptr<Arena> arena_;
  ThreadPool pool_;
};

}  // namespace blobcheck::engine
