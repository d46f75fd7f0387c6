// The protocols are those of sd_notify(3) and sd-daemon(3). Linking libsystemd for them would slow
// the start of every command.
#include "platform/service.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstddef>

#include "base/text.h"
#include "base/units.h"
#include "platform/posix/calls.h"
#include "platform/process.h"

namespace blobcheck::platform {

bool leads_to_journal(Channel channel) {
  const auto stream = environment("JOURNAL_STREAM");
  struct stat status {};
  return stream && fstat(static_cast<int>(channel), &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

void tell_service_manager(ServiceState state) {
  std::string name = environment("NOTIFY_SOCKET").value_or("");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.empty() || name.size() >= sizeof address.sun_path) {
    return;
  }
  name[0] = name[0] == '@' ? '\0' : name[0];
  name.copy(address.sun_path, name.size());
  constexpr std::array<std::string_view, 3> kWords{"READY=1", "WATCHDOG=1", "STOPPING=1"};
  const std::string_view word = kWords.at(static_cast<std::size_t>(state));
  const File sender = adopt(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), name);
  sendto(descriptor_of(sender), word.data(), word.size(), MSG_DONTWAIT | MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

std::optional<std::chrono::microseconds> watchdog_time() {
  const auto count = parse_count(environment("WATCHDOG_USEC").value_or(""));
  return count > 0U ? std::optional(std::chrono::microseconds(*count)) : std::nullopt;
}

std::string with_priority(std::string_view lines, Priority priority, Channel channel) {
  if (!leads_to_journal(channel)) {
    return std::string(lines);
  }
  std::string marked;
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty()) {
      marked += fmt::format("<{}>{}\n", static_cast<int>(priority), line);
    }
  }
  return marked;
}

}  // namespace blobcheck::platform
