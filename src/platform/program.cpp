#include "platform/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <thread>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/child.h"
#include "platform/error.h"

namespace blobcheck::platform {
namespace {

void keep_some_output(std::string& kept, const std::string& more) {
  kept.append(more, 0, kMostProgramOutput - kept.size());
}

// Looking in turns, and not waiting on the pipes, also keeps a flood of output from costing a core.
void follow_child(Child& child, const ProgramRequest& request, ProgramResult& result) {
  constexpr std::chrono::milliseconds kLongestPause{16};
  const auto deadline = std::chrono::steady_clock::now() + request.time_limit;
  for (std::chrono::milliseconds pause{1};; pause = std::min(pause * 2, kLongestPause)) {
    child.feed_input();
    const bool has_ended = child.has_ended(result);
    keep_some_output(result.output, child.read_output());
    keep_some_output(result.errors, child.read_errors());
    if (has_ended) {
      return;
    }
    if (request.stop.stop_requested()) {
      result.end = ProgramResult::End::stopped;
      return;
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      result.end = ProgramResult::End::timed_out;
      return;
    }
    std::this_thread::sleep_for(pause);
  }
}

std::string with_last_complaint(std::string fact, std::string_view errors) {
  constexpr std::size_t kLongestComplaint = 200;
  errors = trimmed(errors);
  errors = trimmed(errors.substr(errors.rfind('\n') + 1));
  if (!errors.empty()) {
    fact += ": " + std::string(errors.substr(0, kLongestComplaint));
  }
  return fact;
}

std::string describe_end(const ProgramRequest& request, const ProgramResult& result) {
  const std::string& name = request.words.front();
  switch (result.end) {
    case ProgramResult::End::exited:
      return with_last_complaint(fmt::format("{} exited with status {}", name, result.status),
                                 result.errors);
    case ProgramResult::End::signalled:
      return fmt::format("{} was ended by signal {}", name, result.status);
    case ProgramResult::End::timed_out:
      return fmt::format("{} was killed, since it had not ended after {}", name,
                         format_seconds(std::chrono::duration<double>(request.time_limit).count()));
    default:
      return name + " was stopped";
  }
}

}  // namespace

ProgramResult run_program(const ProgramRequest& request) {
  const std::string& name = request.words.at(0);
  ProgramResult result;
  try {
    Child child(request);
    follow_child(child, request, result);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::absent) {
      result.end = ProgramResult::End::absent;
    }
    result.failure = printable(fmt::format("cannot run {}: {}", name, error.cause().text));
    return result;
  }
  if (!result.succeeded()) {
    result.failure = printable(describe_end(request, result));
  }
  return result;
}

}  // namespace blobcheck::platform
