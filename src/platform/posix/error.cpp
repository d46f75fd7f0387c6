#include "platform/error.h"

#include <fmt/core.h>

#include <cstring>
#include <system_error>

namespace blobcheck::platform {

Error::Error(std::string_view action, std::string_view path, int code)
    : std::runtime_error(fmt::format("cannot {} {}: {}", action, path, errno_text(code))),
      code_(code) {}

std::string errno_name(int code) {
  const char* const name = strerrorname_np(code);
  return name != nullptr ? name : std::to_string(code);
}

std::string errno_text(int code) {
  return std::generic_category().message(code);
}

}  // namespace blobcheck::platform
