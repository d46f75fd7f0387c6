#include "platform/signals.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>

namespace blobcheck::platform {
namespace {

using SignalClock = std::chrono::steady_clock;

// `timeout` signals its child and then at once the whole group, which is still one request.
constexpr std::chrono::seconds kWithinOneRequest{1};

struct Interrupts {
  std::stop_source source;
  std::atomic<SignalClock::time_point> first_at{SignalClock::time_point::max()};
};

// Never destroyed, since a signal may come while the process exits.
Interrupts& interrupts() {
  static auto* const only = new Interrupts;
  return *only;
}

std::atomic<int> status_at_alarm{0};

void handle_signal(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

void on_interrupt(int number) {
  const SignalClock::time_point now = SignalClock::now();
  if (interrupts().source.request_stop()) {
    interrupts().first_at = now;
  } else if (now - kWithinOneRequest > interrupts().first_at.load()) {
    handle_signal(number, SIG_DFL);
    (void)std::raise(number);
  }
}

void on_alarm(int /*number*/) {
  _exit(status_at_alarm);
}

}  // namespace

std::stop_token stop_on_interrupts() {
  std::stop_token token = interrupts().source.get_token();  // The handler must not allocate.
  handle_signal(SIGINT, on_interrupt);
  handle_signal(SIGTERM, on_interrupt);
  return token;
}

void end_on_interrupts() {
  if (!interrupts().source.stop_requested()) {
    handle_signal(SIGINT, SIG_DFL);
    handle_signal(SIGTERM, SIG_DFL);
  }
}

void ignore_write_signals() {
  handle_signal(SIGPIPE, SIG_IGN);
  handle_signal(SIGXFSZ, SIG_IGN);
}

// An alarm works even where no thread can be started.
void exit_after(std::chrono::seconds delay, int status) {
  status_at_alarm = status;
  handle_signal(SIGALRM, on_alarm);
  sigset_t alarm_only{};
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm_only, nullptr);
  alarm(static_cast<unsigned>(std::clamp<std::int64_t>(delay.count(), 1, INT_MAX)));
}

}  // namespace blobcheck::platform
