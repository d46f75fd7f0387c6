#include "cli/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/process.h"
#include "platform/terminal.h"
#include "base/units.h"

namespace blobcheck::cli {

std::string progress_line(const char* activity, std::uint64_t done, std::uint64_t total,
                          double seconds, std::size_t width) {
  total = std::max({total, done, std::uint64_t{1}});
  const double share = static_cast<double>(done) / static_cast<double>(total);
  std::string figures =
      fmt::format("{:3.0f}%  {} of {}", 100 * share, format_size(done), format_size(total));
  if (done > 0 && seconds > 0) {
    const double rate = static_cast<double>(done) / seconds;
    figures += fmt::format("  {}/s  {} left", format_size(static_cast<std::uint64_t>(rate)),
                           format_seconds(static_cast<double>(total - done) / rate));
  }
  const std::size_t cells = width >= 100 ? 30 : width >= 80 ? 10 : 0;
  const std::string filled(static_cast<std::size_t>(share * static_cast<double>(cells)), '#');
  const std::string bar = cells == 0 ? "" : fmt::format("[{:{}}] ", filled, cells);
  return fmt::format("{} {}{}", activity, bar, figures).substr(0, width - 1);
}

ProgressBar::ProgressBar(const Meter& meter, bool is_wanted) {
  if (is_wanted && platform::is_terminal(platform::Channel::errors) && platform::environment("TERM") != "dumb") {
    thread_ = std::thread([this, &meter] { draw_until_closed(meter); });
  }
}

ProgressBar::~ProgressBar() {
  if (thread_.joinable()) {
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
    }
    closed_.notify_one();
    thread_.join();
  }
}

void ProgressBar::draw_until_closed(const Meter& meter) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  constexpr std::string_view kClearLine = "\r\x1b[K";
  auto began = Clock::now();
  auto last_drawn = began;
  std::uint64_t last_done = 0;
  bool has_drawn = false;
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, 200ms, [&] { return is_closed_; })) {
    const std::uint64_t done = meter.done;
    if (done < last_done) {
      began = last_drawn;  // Another piece of work has begun.
    }
    last_done = done;
    last_drawn = Clock::now();
    const std::chrono::duration<double> elapsed = last_drawn - began;
    platform::print_aside(std::string(kClearLine) +
                    progress_line(meter.activity, done, meter.total, elapsed.count(),
                                  platform::terminal_width(platform::Channel::errors)));
    has_drawn = true;
  }
  if (has_drawn) {
    platform::print_aside(kClearLine);
  }
}

}  // namespace blobcheck::cli
