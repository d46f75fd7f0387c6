#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// This process: its user, its environment, its clock and its signals.
namespace blobcheck::platform {

// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);
std::optional<std::string> home_folder();
std::string host_name();

std::uint32_t current_user();
inline bool is_root() {
  return current_user() == 0;
}
// "#1000" for a user with no name, as sudo takes it.
std::string user_name(std::uint32_t user);
// Empty for a user with no account.
std::vector<std::uint32_t> groups_of(std::uint32_t user);

std::int64_t nanoseconds_since_1970();
// Sixteen hex digits that no other run will choose.
std::string random_name();

// From now on, SIGINT and SIGTERM only set the flag that this returns. The same signal ends the
// process if it comes again.
const std::atomic<bool>& catch_interrupts();
// Turns a closed pipe and a file size limit from signals into errors.
void ignore_write_signals();

}  // namespace blobcheck::platform
