#pragma once

#include "formats/cursor.h"
#include "formats/model_file.h"

namespace blobcheck::formats {

// For a file that begins with GGUF's magic.
Structure examine_gguf(Cursor& cursor, const Ranges& damage);

}  // namespace blobcheck::formats
