#pragma once

#include <algorithm>
#include <chrono>

#include "base/stop_condition.h"

namespace blobcheck::watch {

using Clock = StopCondition::Clock;
using Moment = Clock::time_point;

constexpr Moment kLongAgo = Moment::min();
constexpr Moment kNever = Moment::max();

// A file that has stood still for this long is taken to be finished, unless it has a writer.
constexpr std::chrono::seconds kQuietTime{2};

// One turn of the loop. It remembers the first moment that anyone asked about in vain.
class LoopTime {
 public:
  [[nodiscard]] Moment now() const { return now_; }
  [[nodiscard]] Moment next() const { return next_; }

  bool has_reached(Moment moment) {
    next_ = moment > now_ ? std::min(next_, moment) : next_;
    return moment <= now_;
  }

 private:
  Moment now_ = Clock::now();
  Moment next_ = kNever;
};

// For what is tried again: after a second, after two, and so on up to half an hour.
class Pauses {
 public:
  [[nodiscard]] Moment end() const { return end_; }
  [[nodiscard]] std::size_t count() const { return count_; }

  void begin_next(Moment now) {
    ++count_;
    end_ = now + length_;
    length_ = std::min<std::chrono::seconds>(2 * length_, std::chrono::minutes(30));
  }

 private:
  std::size_t count_ = 0;
  Moment end_ = kLongAgo;
  std::chrono::seconds length_{1};
};

}  // namespace blobcheck::watch
