#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/terminal.h"

// What a service manager wants to know. Without one, all of this does nothing.
namespace blobcheck::platform {

enum class ServiceState : std::uint8_t { ready, alive, stopping };

// Never blocks.
void tell_service_manager(ServiceState state);
// After how long without `alive` the manager ends this process.
std::optional<std::chrono::microseconds> watchdog_time();

enum class Priority : std::uint8_t { error = 3, warning = 4, notice = 5, info = 6 };

bool leads_to_journal(Channel channel);
// With each line marked, if the channel leads to the system's journal.
std::string with_priority(std::string_view lines, Priority priority, Channel channel);

}  // namespace blobcheck::platform
