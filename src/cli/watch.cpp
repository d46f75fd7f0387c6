#include "operations/watch.h"

#include "base/units.h"
#include "cli/commands.h"
#include "cli/line_queue.h"
#include "cli/notify/announcer.h"
#include "cli/output.h"
#include "platform/limits.h"
#include "platform/process.h"
#include "platform/service.h"
#include "report/json.h"
#include "report/text.h"

namespace blobcheck::cli {
namespace {

using platform::Channel;
using platform::Priority;

Priority priority_of(Event::Kind kind) {
  switch (kind) {
    case Event::Kind::damaged:
    case Event::Kind::refused:
      return Priority::error;
    case Event::Kind::unverified:
    case Event::Kind::quarantined:
    case Event::Kind::warning:
      return Priority::warning;
    case Event::Kind::repaired:
    case Event::Kind::notice:
      return Priority::notice;
    default:
      return Priority::info;
  }
}

// The journal has times of its own.
std::string timed_text(const Event& event, Channel channel) {
  if (platform::leads_to_journal(channel)) {
    return report::to_text(event);
  }
  const std::int64_t time =
      event.time != 0 ? event.time : platform::nanoseconds_since_1970() / kNanosPerSecond;
  return format_time(time) + ' ' + report::to_text(event);
}

// Events go to standard output, and what is only a message to standard error.
class EventLog : public operations::WatchListener {
 public:
  explicit EventLog(OutputOptions options) : options_(std::move(options)) {}

  void on_event(const Event& event) override {
    if (event.kind == Event::Kind::ready) {
      platform::tell_service_manager(platform::ServiceState::ready);
    }
    const Priority priority = priority_of(event.kind);
    const bool is_routine = priority == Priority::info;
    const bool is_json = options_.format == "json";
    if (event.is_only_message()) {
      errors_.push(
          platform::with_priority(timed_text(event, Channel::errors), priority, Channel::errors),
          false);
    } else if (is_json || !options_.quiet || !is_routine) {
      const std::string line =
          is_json ? report::to_json_line(event) : timed_text(event, Channel::output);
      if (!out_.push(platform::with_priority(line, priority, Channel::output), is_routine) &&
          dropped_++ == 0) {
        warn("nothing is reading the output, so lines are being dropped. The watch keeps running");
      }
    }
  }

  void on_pulse() override {
    if (dropped_ > 0 && out_.is_empty()) {
      warn(fmt::format("dropped {} while nothing was reading the output",
                       counted(std::exchange(dropped_, 0), "line")));
    }
    if (std::string failure = out_.failure(); failure != logged_failure_) {
      logged_failure_ = std::move(failure);
      if (!logged_failure_.empty()) {
        warn(logged_failure_);
      }
    }
    if (const auto now = std::chrono::steady_clock::now(); watchdog_ && now >= next_pulse_) {
      platform::tell_service_manager(platform::ServiceState::alive);
      next_pulse_ = now + *watchdog_ / 4;
    }
  }

 private:
  void warn(std::string message) {
    on_event({.kind = Event::Kind::warning, .message = std::move(message)});
  }

  const OutputOptions options_;
  LineQueue out_{platform::print};
  LineQueue errors_{platform::print_aside};
  std::uint64_t dropped_ = 0;
  std::string logged_failure_;
  const std::optional<std::chrono::microseconds> watchdog_ = platform::watchdog_time();
  std::chrono::steady_clock::time_point next_pulse_;
};

operations::WatchRequest watch_request(const Options& options) {
  operations::WatchRequest request{request_of(options)};
  if (options.guard) {
    request.guard.emplace();
    request.guard->is_strict = options.strict;
    request.guard->deadline = options.deadline.value_or(request.guard->deadline);
  }
  if (!options.output.report_files.empty()) {
    request.keep_report = [paths = options.output.report_files](Report& report) {
      write_reports(report, paths);
    };
  }
  return request;
}

}  // namespace

int run_watch(const Options& options, Session& session) {
  platform::prefer_less_memory();
  EventLog log(options.output);
  Announcer announcer(options, log);
  operations::watch(make_runtime(options, session), watch_request(options), session.stop,
                    announcer);
  platform::tell_service_manager(platform::ServiceState::stopping);
  return 0;
}

}  // namespace blobcheck::cli
