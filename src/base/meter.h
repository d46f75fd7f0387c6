#pragma once

#include <atomic>
#include <cstdint>

namespace blobcheck {

// How far the work has come. Workers add to it, and a progress bar may watch it.
struct Meter {
  std::atomic<const char*> activity{"checking"};
  std::atomic<std::uint64_t> done{0};
  std::atomic<std::uint64_t> total{0};

  void begin(const char* new_activity, std::uint64_t bytes) {
    done = 0;
    total = bytes;
    activity = new_activity;
  }
  void advance(std::uint64_t bytes) { done.fetch_add(bytes, std::memory_order_relaxed); }
};

}  // namespace blobcheck
