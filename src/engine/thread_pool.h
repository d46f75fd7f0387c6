#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace blobcheck::engine {

// Threads that wait on the disk while the workers hash. They are not TBB's, which must not block
// and are only as many as the CPUs. Tasks start in the order given; threads start when needed.
class Helpers {
 public:
  explicit Helpers(std::size_t most_threads) : most_threads_(most_threads) {}
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers();

  std::future<void> start(std::function<void()> task);

 private:
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool closing_ = false;
};

}  // namespace blobcheck::engine
