#pragma once

#include <array>
#include <cstdint>

namespace blobcheck::platform {

// To `change` a directory is to add, rename and delete any entry of it.
enum class Access : std::uint8_t { enter, read, write, change };

// Whose a file is and who may use it, in the system's own terms. ownership.h has what may be asked.
class Ownership {
  [[maybe_unused]] std::array<std::uint32_t, 3> words_{};
};

}  // namespace blobcheck::platform
