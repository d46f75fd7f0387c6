#pragma once

#include <span>

#include "repair/copy/job.h"

// What the destination's file system can hold. None of this leaves anything on it.
namespace blobcheck::repair {

// The path, or else the nearest directory above it that exists.
Path nearest_directory(Path path);

// Gives an obstacle to each target whose name or size cannot be, or that would lie in the source.
// Throws Failure.
void apply_limits(CopyJob& job);

// The bytes that are still to be written to each file system, by platform::mount_of.
struct RoomNeeded {
  Path directory;
  std::uint64_t bytes = 0;
};
using RoomByMount = std::map<std::uint64_t, RoomNeeded>;

void add_room_needed(CopyJob& job, std::span<const ModelToCopy* const> models, RoomByMount& room);
// Throws Refusal.
void require_room(const RoomByMount& room);

}  // namespace blobcheck::repair
