#include "platform/signals.h"

#include <algorithm>
#include <atomic>

#include "platform/windows/calls.h"

namespace blobcheck::platform {
namespace {

// Never destroyed, since the handler's thread may run while the process exits.
std::stop_source& interrupts() {
  static auto* const only = new std::stop_source;
  return *only;
}

// Windows calls it on a new thread. FALSE lets it end the process.
BOOL WINAPI on_console_event(DWORD event) {
  if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
    return interrupts().request_stop() ? TRUE : FALSE;
  }
  if (event == CTRL_LOGOFF_EVENT) {
    return TRUE;  // Only a service gets it, and of any user.
  }
  // The console closes, or Windows shuts down. It ends the process when this returns, or in 5 s.
  interrupts().request_stop();
  Sleep(INFINITE);
  return TRUE;
}

std::atomic<int> status_at_timeout{0};

void CALLBACK on_timeout(void* /*context*/, BOOLEAN /*has_fired*/) {
  TerminateProcess(GetCurrentProcess(), static_cast<UINT>(status_at_timeout.load()));
}

}  // namespace

std::stop_token stop_on_interrupts() {
  std::stop_token token = interrupts().get_token();
  SetConsoleCtrlHandler(on_console_event, FALSE);  // Or it would be called twice.
  SetConsoleCtrlHandler(on_console_event, TRUE);
  return token;
}

void end_on_interrupts() {
  if (!interrupts().stop_requested()) {
    SetConsoleCtrlHandler(on_console_event, FALSE);
  }
}

// Those are errors here anyway. What is not is a drive with no disk, which would open a dialog.
void ignore_write_signals() {
  SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS);
}

void exit_after(std::chrono::seconds delay, int status) {
  status_at_timeout = status;
  const auto seconds =
      static_cast<DWORD>(std::clamp<std::int64_t>(delay.count(), 1, MAXLONG / 1000));
  HANDLE timer = nullptr;
  CreateTimerQueueTimer(&timer, nullptr, on_timeout, nullptr, seconds * 1000, 0,
                        WT_EXECUTEINTIMERTHREAD | WT_EXECUTEONLYONCE);
}

}  // namespace blobcheck::platform
