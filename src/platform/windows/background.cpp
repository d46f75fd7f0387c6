#include "platform/background.h"

#include "platform/windows/calls.h"

namespace blobcheck::platform {

// Background mode lowers the priority of the thread's I/O too.
void make_thread_idle() {
  SetThreadPriority(GetCurrentThread(), THREAD_MODE_BACKGROUND_BEGIN);
}

bool is_on_battery() {
  constexpr BYTE kOffline = 0;
  SYSTEM_POWER_STATUS status{};
  return GetSystemPowerStatus(&status) != 0 && status.ACLineStatus == kOffline;
}

}  // namespace blobcheck::platform
