#include "platform/background.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

#include "base/text.h"
#include "base/units.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/file.h"
#include "platform/linux/power_supplies.h"

namespace blobcheck::platform {

// For both calls, the process 0 is the calling thread alone. A sandbox may refuse either.
void make_thread_idle() {
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_IDLE, &no_priority);
  // The C library has neither the call nor its constants. See ioprio_set(2).
  constexpr int kOfProcess = 1;
  constexpr int kIdleClass = 3 * 8192;
  syscall(SYS_ioprio_set, kOfProcess, 0, kIdleClass);
}

bool is_on_battery_by(const Path& supplies) {
  bool is_discharging = false;
  try {
    for (const Entry& supply : Directory::open(supplies).list()) {
      const auto value = [&](const char* name) {
        return lower_case(
            trimmed(read_if_possible(supplies / supply.name / name, 64 * kKiB).value_or("")));
      };
      if (value("scope") == "device") {
        continue;  // It powers a mouse or a headset.
      }
      if (value("type") == "battery") {
        is_discharging |= value("status") == "discharging";
      } else if (const std::string online = value("online"); online == "1" || online == "2") {
        return false;  // A battery with a charge limit also discharges on the mains.
      }
    }
  } catch (const Error&) {
    return false;
  }
  return is_discharging;
}

bool is_on_battery() {
  return is_on_battery_by("/sys/class/power_supply");
}

}  // namespace blobcheck::platform
