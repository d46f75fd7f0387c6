#include "platform/attributes.h"

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "platform/posix/calls.h"

#if __has_include(<sys/xattr.h>)
#include <sys/xattr.h>
#else
// Zig's headers for macOS lack that one, though its libSystem has the function.
extern "C" ssize_t fgetxattr(int descriptor, const char* name, void* value, std::size_t size,
                             std::uint32_t position, int options);
#endif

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
