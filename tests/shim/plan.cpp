#include "plan.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

namespace blobcheck::shim {
namespace {

int number(const char* name) {
  return std::stoi(std::string(setting(name)));
}

bool is_chosen(std::string_view call) {
  static std::atomic<int> seen{0};
  if (call != setting("SHIM_CALL")) {
    return false;
  }
  const int place = seen++;
  return place >= number("SHIM_FIRST") && place <= number("SHIM_LAST");
}

void append_to_log(const std::string& line) {
  // Not through open(), which is ours.
  static const auto log = syscall(SYS_openat, AT_FDCWD, std::string(setting("SHIM_LOG")).c_str(),
                                  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (write(static_cast<int>(log), line.data(), line.size()) < 0) {
    std::abort();
  }
}

}  // namespace

std::string_view setting(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? value : "";
}

bool is_evicted(const std::string& path) {
  return !path.empty() && path == setting("SHIM_EVICTED");
}

std::string watched_directory() {
  return std::string(setting("SHIM_DIRECTORY"));
}

std::string path_of(int descriptor) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

std::string path_of(int directory, const char* name) {
  return *name == '/' ? name : path_of(directory) + '/' + name;
}

Effect announce(std::string_view call, const std::string& path) {
  if (!path.starts_with(watched_directory())) {
    return {};
  }
  if (call == "read" && is_evicted(path)) {
    return {.error = EDEADLK};
  }
  const bool is_spoilt = is_chosen(call);
  append_to_log(std::string(call) + (is_spoilt ? "\t1\t" : "\t0\t") + path + '\n');
  if (!is_spoilt) {
    return {};
  }
  const std::string_view effect = setting("SHIM_EFFECT");
  if (effect == "kill" || effect == "pause") {
    (void)std::raise(effect == "kill" ? SIGKILL : SIGSTOP);
    return {};
  }
  if (effect == "short" || effect == "garble") {
    return {.is_short = effect == "short", .garbles = effect == "garble"};
  }
  return {.error = number("SHIM_EFFECT")};
}

}  // namespace blobcheck::shim
