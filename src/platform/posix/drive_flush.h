#pragma once

#include <cstdint>
#include <functional>

// On macOS, fsync(2) only hands the bytes to the drive, which may keep them in its cache and write
// them in any order. F_FULLFSYNC waits for the drive too, and not every file system has it. The
// choice between them is here, where the tests can reach it on Linux.
namespace blobcheck::platform {

enum class Synced : std::uint8_t { failed, to_drive_cache, to_medium };

// Calls `flush_drive`, which answers as a system call does, or fsync where the file system lacks
// that call. After `failed`, errno says why.
Synced flush_drive_or_fsync(int descriptor, const std::function<int(int)>& flush_drive);

}  // namespace blobcheck::platform
