#pragma once

#include <string_view>

#include "formats/model_file.h"

namespace blobcheck::formats {

bool begins_as_zip(std::string_view head);

// Finds the end record, and sees that the central directory is where it says.
Structure examine_zip(const Bytes& file);

}  // namespace blobcheck::formats
