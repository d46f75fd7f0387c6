#pragma once

#include <algorithm>

#include "formats/model_file.h"

namespace blobcheck::formats {

// For a file that is in memory, and stays there.
inline Bytes bytes_in(std::span<const std::byte> content) {
  return {content.size(), [content](std::span<std::byte> buffer, std::uint64_t offset) {
            // GCC 12 makes a loop over single bytes of std::ranges::copy.
            std::copy_n(content.subspan(offset, buffer.size()).data(), buffer.size(),
                        buffer.data());
          }};
}

}  // namespace blobcheck::formats
