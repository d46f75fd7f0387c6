#pragma once

#include <cstdint>

#include "platform/file.h"

namespace blobcheck::platform {

// Whether any process has a file open, or mapped, for writing. On Linux only root and the file's
// owner can find out, and only on a local disk.
enum class Writers : std::uint8_t { none, some, unknown };

Writers writers_of(const File& opened_to_read);
Writers writers_of(const Path& path);

}  // namespace blobcheck::platform
