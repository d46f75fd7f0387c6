#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "platform/process.h"

namespace blobcheck::watch {

using Moment = std::chrono::steady_clock::time_point;
using Duration = Moment::duration;

constexpr Moment kLongAgo = Moment::min();
constexpr Moment kNever = Moment::max();

// The system's time, unless a test overrides it. Safe to share between threads.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Moment now() const { return Moment::clock::now(); }
  // The time of day, in nanoseconds since 1970. Unlike `now`, it runs on while the machine sleeps.
  [[nodiscard]] virtual std::int64_t now_ns() const { return platform::nanoseconds_since_1970(); }
  // For a file's time or a stamp's, in nanoseconds since 1970.
  [[nodiscard]] virtual Moment moment_of(std::int64_t time_ns) const {
    return now() - std::chrono::nanoseconds(platform::nanoseconds_since_1970() - time_ns);
  }
};

// One turn of the loop. It remembers the earliest moment that was asked about and is still to come,
// so the loop wakes up for it and nothing needs a timer.
class Turn {
 public:
  explicit Turn(Moment now) : now_(now) {}

  [[nodiscard]] Moment now() const { return now_; }
  [[nodiscard]] Moment next() const { return next_; }
  bool has_reached(Moment moment) {
    if (moment > now_) {
      next_ = std::min(next_, moment);
    }
    return moment <= now_;
  }

 private:
  Moment now_;
  Moment next_ = kNever;
};

}  // namespace blobcheck::watch
