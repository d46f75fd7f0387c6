#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "platform/file.h"

namespace blobcheck::platform {

constexpr std::size_t kLargestAttribute = 16384;

// An extended attribute, or on Windows a named stream. Nothing if it is absent, larger than the
// limit, or cannot be read.
std::optional<std::string> read_attribute(const File& file, const char* name);

}  // namespace blobcheck::platform
