#include "cli/line_queue.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/units.h"
#include "domain/failure.h"

namespace blobcheck::cli {
namespace {

constexpr std::size_t kMostRoutineBytes = 2 * kMiB;
constexpr std::size_t kMostQueuedBytes = 4 * kMiB;
constexpr std::size_t kLargestAtomicWrite = 4096;  // Another writer to the pipe splits no line.
constexpr std::chrono::milliseconds kTimeToDrain{500};

}  // namespace

struct LineQueue::Shared {
  std::function<void(const std::string&)> write;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::string> lines;
  std::size_t bytes = 0;  // With the lines that are being written.
  std::string failure;
  bool is_closed = false;

  void run() {
    std::unique_lock lock(mutex);
    while (changed.wait(lock, [&] { return is_closed || !lines.empty(); }), !is_closed) {
      std::string text;
      do {
        text += lines.front();
        lines.pop_front();
      } while (!lines.empty() && text.size() + lines.front().size() <= kLargestAtomicWrite);
      lock.unlock();
      std::string cause;
      try {
        write(text);
      } catch (const Failure& error) {
        cause = error.message();
      }
      lock.lock();
      failure = std::move(cause);
      bytes -= text.size();
      changed.notify_all();
      // A watch may log 100,000 lines as it starts. Waking up for each costs more than its hash.
      if (lines.empty()) {
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        lock.lock();
      }
    }
  }
};

LineQueue::LineQueue(std::function<void(const std::string&)> write)
    : shared_(std::make_shared<Shared>()) {
  shared_->write = std::move(write);
}

LineQueue::~LineQueue() {
  std::unique_lock lock(shared_->mutex);
  shared_->changed.wait_for(lock, kTimeToDrain, [&] { return shared_->bytes == 0; });
  shared_->is_closed = true;
  shared_->changed.notify_all();
}

bool LineQueue::push(std::string line, bool is_routine) {
  if (!std::exchange(has_thread_, true)) {
    std::thread([shared = shared_] { shared->run(); }).detach();
  }
  const std::lock_guard lock(shared_->mutex);
  if (shared_->bytes > (is_routine ? kMostRoutineBytes : kMostQueuedBytes)) {
    return false;
  }
  shared_->bytes += line.size();
  shared_->lines.push_back(std::move(line));
  shared_->changed.notify_all();
  return true;
}

bool LineQueue::is_empty() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->bytes == 0;
}

std::string LineQueue::failure() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->failure;
}

}  // namespace blobcheck::cli
