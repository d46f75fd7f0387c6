#pragma once

#include <chrono>
#include <cstdint>

#include "operations/call.h"

namespace blobcheck::cli {

// Draws on standard error, and wipes its line when it goes.
class ProgressBar final : public operations::Observer {
 public:
  static bool can_be_shown();

  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() override;

  void on_progress(const operations::Progress& progress) override;

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point began_ = Clock::now();
  Clock::time_point last_drawn_ = began_;
  std::uint64_t last_done_ = 0;
  bool has_drawn_ = false;
};

}  // namespace blobcheck::cli
