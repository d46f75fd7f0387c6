#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/meter.h"

namespace blobcheck::cli {

// "checking [#####     ]  52%  1.0 GiB of 1.9 GiB  2.9 GiB/s  0.31 s left", in under `width`
// columns.
std::string progress_line(const char* activity, std::uint64_t done, std::uint64_t total,
                          double seconds, std::size_t width);

// Shows the meter on standard error for as long as it lives, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar(const Meter& meter, bool is_wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

 private:
  void draw_until_closed(const Meter& meter);

  std::mutex mutex_;
  std::condition_variable closed_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace blobcheck::cli
