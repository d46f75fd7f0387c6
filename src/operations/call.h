#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "base/meter.h"
#include "domain/failure.h"

namespace blobcheck::operations {

struct Progress {
  Activity activity = Activity::checking;
  std::uint64_t done = 0;
  std::uint64_t total = 0;
};

// Is called on the caller's thread, and never after the call has returned.
class Observer {
 public:
  virtual ~Observer() = default;
  // About five times a second.
  virtual void on_progress(const Progress& progress) = 0;
  // Why the work pauses. It must not block.
  virtual void on_notice(const std::string& notice) = 0;
};

// What every operation takes. It returns within a few seconds of a stop or its deadline, even if a
// store hangs.
struct Call {
  std::stop_token stop;
  std::optional<std::chrono::nanoseconds> deadline;
  Observer* observer = nullptr;
};

// The request names something that is not there, such as a model. Nothing was changed.
class BadRequest : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace blobcheck::operations
