#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "engine/engine.h"
#include "platform/file.h"

namespace blobcheck::repair {

// What a damaged file shows by itself of where it is damaged.
struct DamageScan {
  Ranges zeros;       // These may be the blob's own.
  Ranges unreadable;  // Bad sectors.
  ByteRange missing_tail;
};

// A Disk opens by path, and follows any symlink. Throws Failure if that now leads to another file.
std::unique_ptr<platform::Reader> open_same_file(const platform::File& file,
                                                 platform::ReadMode mode, platform::Disk& disk);

using ByteSink = std::function<void(std::span<const std::byte> bytes, std::uint64_t offset)>;

// Reads as much of the file's first `size` bytes as can be read, and gives them to `sink` in order.
// Throws Stopped, and Failure for anything but a bad sector, also if its path now leads to another
// file.
DamageScan scan_for_damage(const platform::File& file, std::uint64_t size, engine::Engine& engine,
                           const ByteSink& sink = {});
// The same for some ranges of it alone, which begin at pages.
DamageScan scan_ranges_for_damage(const Ranges& ranges, const platform::File& file,
                                  std::uint64_t size, engine::Engine& engine, const ByteSink& sink);
// What a scan of that very file would show, if checkpoints have located its damage.
std::optional<DamageScan> scan_from_checkpoints(const engine::Outcome& judged, std::uint64_t size);

// The ranges to fetch first. `bad_segments` is empty without checkpoints.
Ranges plan_patch(const DamageScan& found, const Ranges& bad_segments, std::uint64_t size);

}  // namespace blobcheck::repair
