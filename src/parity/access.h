#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include "base/thread_pool.h"

// How parity reaches files. Each may be called from any thread, and what it throws
// passes through.
namespace blobcheck::parity {

// Fills the whole buffer, or answers false: at a bad sector, or past the end. For a blob, the
// buffer and the offset are aligned to 4 KiB, and there is room to round the length up to that.
using Read = std::function<bool(std::span<std::byte> buffer, std::uint64_t offset)>;
using Write = std::function<void(std::span<const std::byte> bytes, std::uint64_t offset)>;

}  // namespace blobcheck::parity
