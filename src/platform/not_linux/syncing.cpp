#include "platform/syncing.h"

namespace blobcheck::platform {

void write_past_cache(const File& file, std::span<const std::byte> bytes, std::uint64_t offset) {
  file.write(bytes, offset);
}

}  // namespace blobcheck::platform
