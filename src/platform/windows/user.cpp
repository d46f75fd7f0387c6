#include "platform/user.h"

#include "platform/paths.h"
#include "platform/process.h"
#include "platform/windows/calls.h"

namespace blobcheck::platform {

std::optional<Path> user_configuration_directory() {
  if (const auto directory = environment("APPDATA"); directory && Path(*directory).is_absolute()) {
    return *directory;
  }
  const auto home = home_directory();
  return home ? std::optional(*home / "AppData" / "Roaming") : std::nullopt;
}

std::string user_for_service_manager() {
  // An account that is in no domain goes by the computer's name.
  std::string domain = environment("USERDOMAIN").value_or("WORKGROUP");
  if (domain == "WORKGROUP") {
    domain = environment("COMPUTERNAME").value_or(".");
  }
  return domain + '\\' + environment("USERNAME").value_or("");
}

std::optional<Path> path_of_this_program() {
  const Path own =
      text_from([](wchar_t* room, DWORD size) { return GetModuleFileNameW(nullptr, room, size); });
  return own.empty() ? std::nullopt : std::optional(absolute_path(own));
}

}  // namespace blobcheck::platform
