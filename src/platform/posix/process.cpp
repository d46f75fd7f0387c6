#include "platform/process.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/units.h"

namespace blobcheck::platform {
namespace {

std::atomic<bool> was_interrupted{false};
std::atomic<std::int64_t> first_interrupt_ns{0};

void on_interrupt(int number) {
  const std::int64_t now = nanoseconds_since_1970();
  if (!was_interrupted.exchange(true)) {
    first_interrupt_ns = now;
  } else if (const std::int64_t first = first_interrupt_ns;
             first != 0 && now - first > kNanosPerSecond) {
    // The wait is for `timeout`, which signals its child and then at once the whole group.
    (void)std::signal(number, SIG_DFL);
    (void)std::raise(number);
  }
}

std::optional<std::string> account_field(std::uint32_t user, char* passwd::*field) {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  if (getpwuid_r(user, &account, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) {
    return std::nullopt;
  }
  return account.*field;
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

std::optional<std::string> home_folder() {
  const auto home = environment("HOME");
  return home ? home : account_field(current_user(), &passwd::pw_dir);
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

std::uint32_t current_user() {
  return geteuid();
}

std::string user_name(std::uint32_t user) {
  return account_field(user, &passwd::pw_name).value_or(fmt::format("#{}", user));
}

std::vector<std::uint32_t> groups_of(std::uint32_t user) {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  if (getpwuid_r(user, &account, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) {
    return {};
  }
  int count = NGROUPS_MAX;
  std::vector<std::uint32_t> groups(NGROUPS_MAX);
  if (getgrouplist(account.pw_name, account.pw_gid, groups.data(), &count) < 0) {
    return {account.pw_gid};
  }
  return {groups.begin(), groups.begin() + count};
}

std::int64_t nanoseconds_since_1970() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string random_name() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
    // Early in boot there may be no entropy yet.
    bits = static_cast<std::uint64_t>(nanoseconds_since_1970() ^ (std::int64_t{getpid()} << 40));
  }
  return fmt::format("{:016x}", bits);
}

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return was_interrupted;
}

void ignore_write_signals() {
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace blobcheck::platform
