#pragma once

#include <functional>

#include <string>
#include "base/path.h"
#include "base/ranges.h"
#include "platform/file.h"

namespace blobcheck::platform {

// On macOS, some file systems cannot flush the drive's cache, and a sync does without. `warn` is
// called the first time that happens from now on, on the thread that syncs.
void on_first_incomplete_sync(std::function<void(const std::string&)> warn);
// Has the disk begin on these bytes, where the system lets us, so that a sync waits less.
void start_writing_back(const File& file, ByteRange range);

// For the systems' own code.
void note_incomplete_sync(const Path& path);

}  // namespace blobcheck::platform
