#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace blobcheck {

enum class Activity : std::uint8_t { checking, reading, fetching, protecting, copying };

// How far the work has come. Workers add to it, and the caller's thread watches it.
class Meter {
 public:
  std::atomic<Activity> activity{Activity::checking};
  std::atomic<std::uint64_t> done{0};
  std::atomic<std::uint64_t> total{0};

  void begin(Activity new_activity, std::uint64_t bytes) {
    done = 0;
    total = bytes;
    activity = new_activity;
  }
  void advance(std::uint64_t bytes) { done.fetch_add(bytes, std::memory_order_relaxed); }

  // For what the user must hear before the report, such as why the work pauses.
  void announce(std::string notice) {
    const std::lock_guard lock(mutex_);
    notices_.push_back(std::move(notice));
  }
  std::vector<std::string> take_notices() {
    const std::lock_guard lock(mutex_);
    return std::exchange(notices_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> notices_;
};

}  // namespace blobcheck
