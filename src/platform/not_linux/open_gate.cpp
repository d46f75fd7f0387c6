#include "platform/open_gate.h"

#include "domain/failure.h"

namespace blobcheck::platform {

struct OpenGate::Handles {};

// On macOS, holding an open takes an entitlement from Apple. On Windows an oplock could, but a
// guard that has never run there could stop every model from loading.
OpenGate::OpenGate() {
  throw Failure(
      "--guard needs Linux, since other systems cannot make a program wait while it opens a file. "
      "Leave it out: the watch still checks each blob as it arrives");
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
Path WaitingOpen::path() const {
  return file.path();
}
std::int64_t WaitingOpen::birth_ns() const {
  return 0;
}
bool WaitingOpen::is_newer_than(std::chrono::nanoseconds /*age*/) const {
  return false;
}

void name_process_blobcheck() {}

}  // namespace blobcheck::platform
