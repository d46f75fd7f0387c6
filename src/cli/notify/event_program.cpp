#include "cli/notify/event_program.h"

#include <fmt/core.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "platform/program.h"
#include "report/json.h"

namespace blobcheck::cli {
namespace {

using RunClock = std::chrono::steady_clock;

constexpr std::chrono::seconds kTimeForLastRuns{1};
constexpr std::chrono::milliseconds kTimeToKillRuns{500};
constexpr std::chrono::hours kPauseBetweenLikeWarnings{1};

bool is_for_event_program(Event::Kind kind) {
  return kind == Event::Kind::damaged || kind == Event::Kind::repaired ||
         kind == Event::Kind::quarantined || kind == Event::Kind::refused;
}

std::string kind_of_trouble(const platform::ProgramResult& result) {
  return fmt::format("{} {}", static_cast<int>(result.end), result.status);
}

}  // namespace

struct EventProgram::Shared {
  struct Run {
    std::uint64_t number = 0;
    std::string input;
  };

  std::string program;
  EventProgramLimits limits;
  std::stop_source stop;

  std::mutex mutex;  // For all below.
  std::condition_variable run_ended;
  std::deque<std::string> waiting;
  std::size_t waiting_bytes = 0;
  std::size_t threads = 0;
  std::uint64_t latest_run = 0;
  RunClock::time_point next_start;  // Long ago once the latest run has ended.
  std::vector<std::string> warnings;
  std::map<std::string, RunClock::time_point> quiet_until;  // By the kind of trouble.

  void note_trouble(const std::string& kind, const std::string& message) {
    if (RunClock::time_point& until = quiet_until[kind]; RunClock::now() >= until) {
      until = RunClock::now() + kPauseBetweenLikeWarnings;
      warnings.push_back(fmt::format("--on-event: {}. The watch keeps running", message));
    }
  }

  [[nodiscard]] bool is_run_due() const {
    return !waiting.empty() && !stop.stop_requested() && RunClock::now() >= next_start;
  }

  Run take_run() {
    Run run{++latest_run, std::move(waiting.front())};
    waiting.pop_front();
    waiting_bytes -= run.input.size();
    next_start = RunClock::now() + limits.head_start;
    return run;
  }

  void work() {
    std::unique_lock lock(mutex);
    while (is_run_due()) {
      const Run run = take_run();
      lock.unlock();
      const platform::ProgramResult result =
          platform::run_program({{program}, run.input, limits.time_limit, stop.get_token()});
      lock.lock();
      if (run.number == latest_run) {
        next_start = {};
      }
      if (!result.succeeded() && result.end != platform::ProgramResult::End::stopped) {
        note_trouble(kind_of_trouble(result), result.failure);
      }
    }
    --threads;
    run_ended.notify_all();
  }
};

EventProgram::EventProgram(std::string program, std::function<void(std::string)> warn,
                           EventProgramLimits limits)
    : shared_(std::make_shared<Shared>()), warn_(std::move(warn)) {
  shared_->program = std::move(program);
  shared_->limits = limits;
  // The first event may be months away. The program may also be installed by then.
  if (!platform::can_find_program(shared_->program)) {
    shared_->note_trouble(kind_of_trouble({.end = platform::ProgramResult::End::absent}),
                          "cannot run " + shared_->program + ": there is no such program");
  }
}

EventProgram::~EventProgram() {
  std::unique_lock lock(shared_->mutex);
  const auto is_idle = [&] { return shared_->threads == 0; };
  shared_->run_ended.wait_for(lock, kTimeForLastRuns, is_idle);
  if (const std::size_t left = shared_->threads + shared_->waiting.size(); left > 0) {
    shared_->warnings.push_back(fmt::format("--on-event: the watch ended before {} had handled {}",
                                            shared_->program, counted(left, "event")));
  }
  shared_->stop.request_stop();
  shared_->run_ended.wait_for(lock, kTimeToKillRuns, is_idle);
  lock.unlock();
  on_pulse();
}

void EventProgram::on_event(const Event& event) {
  if (!is_for_event_program(event.kind)) {
    return;
  }
  std::string line = report::to_json_line(event);
  {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->waiting_bytes > shared_->limits.most_waiting_bytes) {
      shared_->note_trouble("behind",
                            shared_->program + " is too slow, so it is not given every event");
    } else {
      shared_->waiting_bytes += line.size();
      shared_->waiting.push_back(std::move(line));
    }
  }
  on_pulse();
}

void EventProgram::on_pulse() {
  std::unique_lock lock(shared_->mutex);
  if (shared_->is_run_due() && shared_->threads < shared_->limits.most_runs) {
    try {
      // Detached, since even starting a program can hang.
      std::thread([shared = shared_] { shared->work(); }).detach();
      ++shared_->threads;
    } catch (const std::system_error&) {
      shared_->note_trouble("thread", "the system allows no more threads, so events are waiting");
    }
  }
  std::vector<std::string> warnings = std::exchange(shared_->warnings, {});
  lock.unlock();
  for (std::string& warning : warnings) {
    warn_(std::move(warning));
  }
}

}  // namespace blobcheck::cli
