#pragma once

#include <functional>

#include <string>
#include "base/path.h"
#include "platform/file.h"

namespace blobcheck::platform {

// On macOS, some file systems cannot flush the drive's cache, and a sync does without. `warn` is
// called the first time that happens from now on, on the thread that syncs.
void on_first_incomplete_sync(std::function<void(const std::string&)> warn);
// As File::write, but past the page cache where the system and the alignment allow. So a long copy
// drives no loaded model out of memory, and its sync waits for little. Nobody else may be using
// the File. Throws Error.
void write_past_cache(const File& file, std::span<const std::byte> bytes, std::uint64_t offset);

// For the systems' own code.
void note_incomplete_sync(const Path& path);

}  // namespace blobcheck::platform
