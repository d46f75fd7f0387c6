#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <stop_token>
#include <string>

#include "cli/notify/news.h"

namespace blobcheck::cli {

// When the news is due: once a burst is over, and ever less often while it keeps coming.
class NotificationTimes {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void note_news(Time now);
  void note_shown(Time now);
  void note_failure(Time now);
  // A repair that is quick then shares the notification of its damage.
  [[nodiscard]] bool is_due(Time now, bool expects_repair) const;

 private:
  Time first_news_ = Time::max();  // Since the last notification.
  Time latest_news_;
  Time not_before_;
  std::chrono::seconds pause_{0};
  std::chrono::seconds retry_pause_{0};
};

// `watch --notify`. News that cannot be shown is kept until a desktop is there. It starts no thread
// before its first event.
class Notifier {
 public:
  // `warn` is called only on the caller's thread.
  Notifier(NewsContext context, std::function<void(std::string)> warn)
      : context_(std::move(context)), warn_(std::move(warn)) {}
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  // Takes a moment to show what is left.
  ~Notifier();

  // Neither blocks.
  void on_event(const Event& event);
  void on_pulse();

 private:
  void start_showing();
  void take_result(std::chrono::milliseconds longest_wait);

  const NewsContext context_;
  std::function<void(std::string)> warn_;
  News news_;
  NotificationTimes times_;
  std::stop_source stop_;
  std::future<std::string> showing_;
  std::uint64_t mark_of_showing_ = 0;
  bool has_failed_ = false;
};

}  // namespace blobcheck::cli
