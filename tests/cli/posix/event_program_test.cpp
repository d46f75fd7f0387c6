#include "cli/notify/event_program.h"

#include <sys/stat.h>

#include <thread>

#include "platform/file.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::cli {
namespace {

// Its program notes that it has started, and then hangs.
struct HangingProgram {
  explicit HangingProgram(const EventProgramLimits& limits) {
    const Path path = Path(scratch.path()) / "hook";
    scratch.write("hook", "#!/bin/sh\necho >>\"$0.log\"\nexec sleep 1000\n");
    REQUIRE(chmod(path.c_str(), S_IRWXU) == 0);
    program.emplace(
        path.string(), [this](const std::string& line) { warnings.push_back(line); }, limits);
  }

  [[nodiscard]] std::size_t starts() const {
    return platform::read_if_possible(Path(scratch.path()) / "hook.log", kKiB).value_or("").size();
  }

  void pulse_until(const std::function<bool()>& condition) {
    while (!condition()) {
      program->on_pulse();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  test::Scratch scratch;
  std::vector<std::string> warnings;
  std::optional<EventProgram> program;
};

TEST_CASE("runs that hang and events that wait are bounded, and one line says so") {
  HangingProgram hook({.head_start = {}, .most_runs = 2, .most_waiting_bytes = kKiB});
  for (int i = 0; i < 1000; ++i) {
    hook.program->on_event({.kind = Event::Kind::damaged});
  }
  hook.pulse_until([&] { return hook.starts() >= 2; });
  REQUIRE(hook.warnings.size() == 1);
  CHECK(hook.warnings[0].find("too slow") != std::string::npos);
  hook.program.reset();
  CHECK(hook.starts() == 2);
}

TEST_CASE("a run that is killed at its time limit makes room for the next") {
  HangingProgram hook({.time_limit = std::chrono::milliseconds(20), .most_runs = 1});
  hook.program->on_event({.kind = Event::Kind::damaged});
  hook.program->on_event({.kind = Event::Kind::refused});
  hook.program.reset();
  REQUIRE(hook.warnings.size() == 1);
  CHECK(hook.warnings[0].find("was killed") != std::string::npos);
}

}  // namespace
}  // namespace blobcheck::cli
