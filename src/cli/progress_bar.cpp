#include "cli/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/escape.h"
#include "base/units.h"
#include "platform/process.h"
#include "platform/terminal.h"

namespace blobcheck::cli {

namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

std::string_view word_for(Activity activity) {
  constexpr std::array<std::string_view, 5> kWords{"checking", "reading", "downloading",
                                                   "protecting", "copying"};
  return kWords.at(static_cast<std::size_t>(activity));
}

std::size_t cells_in(std::size_t width) {
  if (width < 80) {
    return 0;
  }
  return width < 100 ? 10 : 30;
}

// "checking [#####     ]  52%  1.0 GiB of 1.9 GiB  2.9 GiB/s  0.31 s left", in under `width`
// columns.
std::string progress_line(Activity activity, std::uint64_t done, std::uint64_t total,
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
  const std::size_t cells = cells_in(width);
  const std::string filled(static_cast<std::size_t>(share * static_cast<double>(cells)), '#');
  const std::string bar = cells == 0 ? "" : fmt::format("[{:{}}] ", filled, cells);
  return fmt::format("{} {}{}", word_for(activity), bar, figures).substr(0, width - 1);
}

}  // namespace

ProgressBar::ProgressBar()
    : can_draw_(platform::is_terminal(platform::Channel::errors) &&
                platform::environment("TERM") != "dumb"),
      notices_(platform::print_aside) {}

ProgressBar::~ProgressBar() {
  if (has_drawn_) {
    platform::print_aside(kClearLine);
  }
}

void ProgressBar::on_notice(const std::string& notice) {
  notices_.push(fmt::format("{}blobcheck: {}\n", can_draw_ ? kClearLine : "", printable(notice)),
                false);
}

void ProgressBar::on_progress(const operations::Progress& progress) {
  if (!can_draw_) {
    return;
  }
  if (progress.done < last_done_) {
    began_ = last_drawn_;  // Another piece of work has begun.
  }
  last_done_ = progress.done;
  last_drawn_ = Clock::now();
  const std::chrono::duration<double> elapsed = last_drawn_ - began_;
  platform::print_aside(std::string(kClearLine) +
                        progress_line(progress.activity, progress.done, progress.total,
                                      elapsed.count(),
                                      platform::terminal_width(platform::Channel::errors)));
  has_drawn_ = true;
}

}  // namespace blobcheck::cli
