#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

// Running another program, with no shell. It inherits the environment, and no open file, lock,
// signal setting or link to our service manager.
namespace blobcheck::platform {

// Of each of its two outputs. The rest is read and dropped.
constexpr std::size_t kMostProgramOutput = 65536;

struct ProgramRequest {
  // The program and its arguments. A name with no directory is looked for in PATH.
  std::vector<std::string> words;
  std::string input;
  // After this time, or the stop, it is killed with all that it has started.
  std::chrono::milliseconds time_limit = std::chrono::seconds(30);
  std::stop_token stop;
};

struct ProgramResult {
  enum class End : std::uint8_t { exited, signalled, timed_out, stopped, absent, not_started };

  End end = End::not_started;
  std::int64_t status = 0;  // Or the number of the signal.
  std::string output;
  std::string errors;
  // One printable line, empty on success: "systemctl exited with status 1: Failed to connect".
  std::string failure;

  [[nodiscard]] bool succeeded() const { return end == End::exited && status == 0; }
};

// Returns when the program has ended, even if what it left running holds its output open.
ProgramResult run_program(const ProgramRequest& request);

// Whether the first of a request's words names a file.
bool can_find_program(const std::string& name);

}  // namespace blobcheck::platform
