// The answers for what only Linux has: the guard, leases, systemd and mergerfs.

#include "domain/messages/watching.h"
#include "platform/error.h"
#include "platform/open_gate.h"
#include "platform/posix/pool.h"
#include "platform/service.h"
#include "platform/writers.h"

namespace blobcheck::platform {

struct OpenGate::Handles {};

// Holding an open takes Endpoint Security, which needs an entitlement from Apple.
OpenGate::OpenGate() {
  throw Failure(about_watching::Plain::guard_needs_linux);
}

// With no gate, none of these is reached.
OpenGate::~OpenGate() = default;
void OpenGate::cover(const Path& /*path*/) {}
std::optional<WaitingOpen> OpenGate::next(std::chrono::milliseconds /*longest*/) {
  return std::nullopt;
}
void OpenGate::answer(const WaitingOpen& /*open*/, bool /*may_go_ahead*/) {}
void OpenGate::wake() {}
void OpenGate::lift() {}
bool WaitingOpen::is_by_this_process() const {
  return false;
}
bool WaitingOpen::is_by_blobcheck() const {
  return false;
}
Path WaitingOpen::lasting_path() const {
  return file.path();
}
std::string WaitingOpen::name() const {
  return file.path().filename().string();
}
bool WaitingOpen::is_newer_than(std::chrono::nanoseconds /*age*/) const {
  return false;
}

void name_process_blobcheck() {}

Writers writers_of(const File& /*opened_to_read*/) {
  return Writers::unknown;
}

Writers writers_of(const Path& /*path*/) {
  return Writers::unknown;
}

// launchd asks only that the process lives.
void tell_service_manager(ServiceState /*state*/) {}

std::optional<std::chrono::microseconds> watchdog_time() {
  return std::nullopt;
}

std::string with_priority(std::string_view lines, Priority /*priority*/, Channel /*channel*/) {
  return std::string(lines);
}

bool is_in_pool(const File& /*folder*/) {
  return false;
}

BranchFolder extend_to_branch_of(const File& /*from*/, const std::string& /*name*/,
                                 const File& /*to*/) {
  return BranchFolder::no_pool;
}

}  // namespace blobcheck::platform
