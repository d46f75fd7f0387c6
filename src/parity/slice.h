#pragma once

#include <array>
#include <cstddef>

#include "parity/layout.h"

namespace blobcheck::parity {

struct alignas(kSectorBytes) Slice {
  std::array<std::byte, kSliceBytes> bytes;
};

}  // namespace blobcheck::parity
