#include "platform/background.h"

#include <dlfcn.h>
#include <sys/resource.h>

namespace blobcheck::platform {

// The background band also throttles the thread's I/O.
void make_thread_idle() {
  setpriority(PRIO_DARWIN_THREAD, 0, PRIO_DARWIN_BG);
}

// IOKit is loaded here, so that building blobcheck needs no framework.
bool is_on_battery() {
  constexpr double kUnlimited = -2.0;  // kIOPSTimeRemainingUnlimited
  using Estimate = double (*)();
  static const Estimate kTimeRemaining = []() -> Estimate {
    void* const iokit = dlopen("/System/Library/Frameworks/IOKit.framework/IOKit", RTLD_LAZY);
    if (iokit == nullptr) {
      return nullptr;
    }
    return reinterpret_cast<Estimate>(dlsym(iokit, "IOPSGetTimeRemainingEstimate"));
  }();
  return kTimeRemaining != nullptr && kTimeRemaining() > kUnlimited;
}

}  // namespace blobcheck::platform
