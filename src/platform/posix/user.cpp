#include "platform/user.h"

#include "platform/posix/accounts.h"
#include "platform/process.h"

namespace blobcheck::platform {

// Also on macOS, where the usual directory is the one for state, which may be deleted at any time.
std::optional<Path> user_configuration_directory() {
  // The XDG specification says to ignore a relative path.
  if (const auto directory = environment("XDG_CONFIG_HOME");
      directory && Path(*directory).is_absolute()) {
    return *directory;
  }
  const auto home = home_directory();
  return home ? std::optional(*home / ".config") : std::nullopt;
}

std::string user_for_service_manager() {
  return std::to_string(current_user());
}

}  // namespace blobcheck::platform
