#include "platform/service.h"

namespace blobcheck::platform {

// launchd and Task Scheduler ask only that the process lives.
void tell_service_manager(ServiceState /*state*/) {}

std::optional<std::chrono::microseconds> watchdog_time() {
  return std::nullopt;
}

bool leads_to_journal(Channel /*channel*/) {
  return false;
}

std::string with_priority(std::string_view lines, Priority /*priority*/, Channel /*channel*/) {
  return std::string(lines);
}

}  // namespace blobcheck::platform
