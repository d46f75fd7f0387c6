#include "cli/notify/notifier.h"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "cli/notify/desktop.h"

namespace blobcheck::cli {
namespace {

// Longer than the watch leaves a changed file alone.
constexpr std::chrono::seconds kCalmAfterBurst{3};
constexpr std::chrono::seconds kWaitForQuickRepair{8};
constexpr std::chrono::seconds kLongestBurst{30};
constexpr std::chrono::seconds kFirstNotificationPause{5};
constexpr std::chrono::seconds kLongestNotificationPause{600};
constexpr std::chrono::seconds kFirstDesktopRetry{2};
constexpr std::chrono::seconds kLongestDesktopRetry{60};
constexpr std::chrono::milliseconds kTimeForLastNotification{700};

}  // namespace

void NotificationTimes::note_news(Time now) {
  if (now - latest_news_ > kLongestNotificationPause) {
    pause_ = {};
  }
  first_news_ = std::min(first_news_, now);
  latest_news_ = now;
}

void NotificationTimes::note_shown(Time now) {
  pause_ = std::clamp(pause_ * 2, kFirstNotificationPause, kLongestNotificationPause);
  not_before_ = now + pause_;
  retry_pause_ = {};
  first_news_ = Time::max();
}

void NotificationTimes::note_failure(Time now) {
  retry_pause_ = std::clamp(retry_pause_ * 2, kFirstDesktopRetry, kLongestDesktopRetry);
  not_before_ = now + retry_pause_;
}

bool NotificationTimes::is_due(Time now, bool expects_repair) const {
  const std::chrono::seconds calm = expects_repair ? kWaitForQuickRepair : kCalmAfterBurst;
  return now >= not_before_ && (now >= latest_news_ + calm || now - kLongestBurst >= first_news_);
}

Notifier::~Notifier() {
  take_result(kTimeForLastNotification);
  if (!showing_.valid() && !news_.is_empty()) {
    start_showing();
    take_result(kTimeForLastNotification);
  }
  stop_.request_stop();
  if (showing_.valid()) {
    showing_.wait_for(kTimeForLastNotification);
  }
}

void Notifier::on_event(const Event& event) {
  if (news_.add(event)) {
    times_.note_news(std::chrono::steady_clock::now());
  }
}

void Notifier::on_pulse() {
  take_result({});
  if (!showing_.valid() && !news_.is_empty() &&
      times_.is_due(std::chrono::steady_clock::now(), context_.repairs && news_.has_damage())) {
    start_showing();
  }
}

void Notifier::start_showing() {
  std::packaged_task<std::string()> task(
      [notification = news_.notification(context_), stop = stop_.get_token()] {
        return show_on_desktop(notification, stop);
      });
  showing_ = task.get_future();
  mark_of_showing_ = news_.mark();
  try {
    // Detached, since even starting a program can hang.
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    showing_ = {};
    times_.note_failure(std::chrono::steady_clock::now());
  }
}

void Notifier::take_result(std::chrono::milliseconds longest_wait) {
  if (!showing_.valid() || showing_.wait_for(longest_wait) != std::future_status::ready) {
    return;
  }
  const std::string failure = showing_.get();
  if (failure.empty()) {
    news_.forget_up_to(mark_of_showing_);
    times_.note_shown(std::chrono::steady_clock::now());
    has_failed_ = false;
    return;
  }
  times_.note_failure(std::chrono::steady_clock::now());
  if (!std::exchange(has_failed_, true)) {
    warn_("no desktop took the notification (" + failure +
          "). The watch keeps running, and shows it when a desktop is there");
  }
}

}  // namespace blobcheck::cli
