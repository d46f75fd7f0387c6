#include "platform/process.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "platform/posix/accounts.h"
#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"

namespace blobcheck::platform {

std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

// Services give the whole path of an installed program, so only one such as ./blobcheck counts.
std::optional<Path> own_path_if_not_on_path(const Path& started_as) {
  const bool is_nearby = started_as.is_relative() && started_as.has_parent_path();
  return is_nearby ? std::optional(started_as) : std::nullopt;
}

std::optional<Path> home_directory() {
  if (const auto home = environment("HOME")) {
    return *home;
  }
  return home_of(current_user());
}

std::optional<Path> user_state_directory() {
  // The XDG specification says to ignore a relative path.
  if (const auto directory = environment("XDG_STATE_HOME");
      directory && starts_at_root(*directory)) {
    return *directory;
  }
  const auto home = home_directory();
  return home ? std::optional(usual_state_directory_in(*home)) : std::nullopt;
}

Path temporary_directory() {
  return environment("TMPDIR").value_or("/tmp");
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

std::string random_name() {
  std::optional<std::uint64_t> bits = random_bits();
  if (!bits) {
    // Early in boot there may be no entropy yet.
    bits = static_cast<std::uint64_t>(nanoseconds_since_1970() ^ (std::int64_t{getpid()} << 40));
  }
  return fmt::format("{:016x}", *bits);
}

}  // namespace blobcheck::platform
