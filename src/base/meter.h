#pragma once

#include <atomic>
#include <cstdint>

namespace blobcheck {

enum class Activity : std::uint8_t { checking, reading, fetching, protecting };

// How far the work has come. Workers add to it, and the caller's thread watches it.
struct Meter {
  std::atomic<Activity> activity{Activity::checking};
  std::atomic<std::uint64_t> done{0};
  std::atomic<std::uint64_t> total{0};

  void begin(Activity new_activity, std::uint64_t bytes) {
    done = 0;
    total = bytes;
    activity = new_activity;
  }
  void advance(std::uint64_t bytes) { done.fetch_add(bytes, std::memory_order_relaxed); }
};

}  // namespace blobcheck
