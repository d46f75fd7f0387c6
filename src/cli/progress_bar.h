#pragma once

#include <chrono>
#include <cstdint>

#include "cli/line_queue.h"
#include "operations/call.h"

namespace blobcheck::cli {

// Prints notices on standard error. If that is a terminal it draws a bar too, and erases that at
// the end.
class ProgressBar final : public operations::Observer {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() override;

  void on_progress(const operations::Progress& progress) override;
  void on_notice(const std::string& notice) override;

 private:
  using Clock = std::chrono::steady_clock;

  const bool can_draw_;
  LineQueue notices_;  // A log that nobody reads must not hold up a deadline.
  Clock::time_point began_ = Clock::now();
  Clock::time_point last_drawn_ = began_;
  std::uint64_t last_done_ = 0;
  bool has_drawn_ = false;
};

}  // namespace blobcheck::cli
