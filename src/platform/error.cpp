#include "platform/error.h"

namespace blobcheck::platform {

std::string explain_error(ErrorKind kind, std::string system_text, System system) {
  if (kind == ErrorKind::placeholder) {
    return "it is a cloud placeholder, and blobcheck does not download those; to check it, keep "
           "it downloaded on this device";
  }
  if (kind == ErrorKind::not_permitted && system == System::macos) {
    system_text +=
        "; unless the file is locked, macOS's privacy protection denied it: add your terminal, or "
        "blobcheck for a launchd job, to Full Disk Access in System Settings, Privacy & Security";
  }
  return system_text;
}

}  // namespace blobcheck::platform
