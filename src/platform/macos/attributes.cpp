#include "platform/attributes.h"

#include <sys/xattr.h>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

std::optional<std::string> read_attribute(const File& file, const char* name) {
  std::string value(kLargestAttribute, '\0');
  const auto length = fgetxattr(descriptor_of(file), name, value.data(), value.size(), 0, 0);
  if (length < 0) {
    return std::nullopt;
  }
  value.resize(static_cast<std::size_t>(length));
  return value;
}

}  // namespace blobcheck::platform
