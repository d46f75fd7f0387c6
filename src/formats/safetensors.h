#pragma once

#include <string_view>

#include "formats/cursor.h"
#include "formats/model_file.h"

namespace blobcheck::formats {

// The header's length comes first, in this many bytes.
constexpr std::size_t kSafetensorsPrefix = 8;

// The format has no magic. This asks for a likely length and then a brace, which no other format
// and next to no noise has.
bool begins_as_safetensors(std::string_view head);

// For a file that is longer than the prefix.
Structure examine_safetensors(Cursor& cursor, const Ranges& damage);

}  // namespace blobcheck::formats
