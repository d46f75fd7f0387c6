#include "platform/machine.h"

#include "platform/file.h"
#include "base/text.h"

namespace blobcheck::platform {

std::optional<std::string> machine_id(const std::string& path) {
  constexpr std::size_t kDigits = 32;
  const std::string id = lower_case(trimmed(read_if_possible(path, 2 * kDigits).value_or("")));
  const bool is_hex = id.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (id.size() != kDigits || !is_hex || id == std::string(kDigits, '0')) {
    return std::nullopt;
  }
  return id;
}

}  // namespace blobcheck::platform
