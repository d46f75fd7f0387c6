#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "base/units.h"
#include "domain/event.h"

namespace blobcheck::cli {

struct EventProgramLimits {
  // Runs follow one another, in the order of the events. After this, the next starts beside a slow
  // one.
  std::chrono::milliseconds head_start = std::chrono::seconds(1);
  std::chrono::milliseconds time_limit = std::chrono::minutes(1);
  std::size_t most_runs = 16;
  std::size_t most_waiting_bytes = 4 * kMiB;
};

// `watch --on-event`. It starts no thread before its first event.
class EventProgram {
 public:
  // `warn` is called only on the caller's thread.
  EventProgram(std::string program, std::function<void(std::string)> warn,
               EventProgramLimits limits = {});
  EventProgram(const EventProgram&) = delete;
  EventProgram& operator=(const EventProgram&) = delete;
  // Waits a moment for what is left, and then kills it.
  ~EventProgram();

  // Neither blocks.
  void on_event(const Event& event);
  void on_pulse();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::function<void(std::string)> warn_;
};

}  // namespace blobcheck::cli
