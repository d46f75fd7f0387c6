#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace blobcheck::cli {

// Writes lines on a thread of its own, so that a reader who stops holds nothing up.
class LineQueue {
 public:
  // `write` may block forever, or throw Failure.
  explicit LineQueue(std::function<void(const std::string&)> write);
  LineQueue(const LineQueue&) = delete;
  LineQueue& operator=(const LineQueue&) = delete;
  // Waits a moment for what is left.
  ~LineQueue();

  // False if it is dropped. Routine lines are the first to be.
  bool push(std::string line, bool is_routine);
  [[nodiscard]] bool is_empty() const;
  // Of the latest write. Empty if that went well.
  [[nodiscard]] std::string failure() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  bool has_thread_ = false;
};

}  // namespace blobcheck::cli
