#pragma once

#include <functional>

#include <string>
#include "base/path.h"

namespace blobcheck::platform {

// On macOS, some file systems cannot flush the drive's cache, and a sync does without. `warn` is
// called the first time that happens from now on, on the thread that syncs.
void on_first_incomplete_sync(std::function<void(const std::string&)> warn);
// For the systems' own code.
void note_incomplete_sync(const Path& path);

}  // namespace blobcheck::platform
