#include "platform/machine.h"

#include "base/text.h"
#include "platform/file.h"
#include "platform/file_info.h"
#include "platform/linux/machine_id.h"
#include "platform/user.h"

namespace blobcheck::platform {

std::optional<std::string> machine_id_in(const Path& path) {
  constexpr std::size_t kDigits = 32;
  const std::string id = lower_case(trimmed(read_if_possible(path, 2 * kDigits).value_or("")));
  const bool is_hex = id.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (id.size() != kDigits || !is_hex || id == std::string(kDigits, '0')) {
    return std::nullopt;
  }
  return id;
}

std::optional<Path> path_of_this_program() {
  return link_target("/proc/self/exe");
}

std::optional<std::string> machine_id() {
  return machine_id_in("/etc/machine-id");
}

}  // namespace blobcheck::platform
