#include "platform/attributes.h"

#include "platform/error.h"

namespace blobcheck::platform {

std::optional<std::string> read_attribute(const File& file, const char* name) {
  try {
    return File::open_to_read(file.path().string() + ':' + name).read_all(kLargestAttribute);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace blobcheck::platform
