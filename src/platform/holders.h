#pragma once

#include "base/path.h"

namespace blobcheck::platform {

// Throws an Error of the kind `in_use` if a program has the file open in a way that forbids moving
// it, which only Windows allows. Any other obstacle is left for the move itself to find.
void require_not_held(const Path& path);

}  // namespace blobcheck::platform
