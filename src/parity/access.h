#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

// How parity reaches files and threads. Each may be called from any thread, and what it throws
// passes through.
namespace blobcheck::parity {

// Fills the whole buffer, or answers false: at a bad sector, or past the end. For a blob, the
// buffer and the offset are aligned to 4 KiB, and there is room to round the length up to that.
using Read = std::function<bool(std::span<std::byte> buffer, std::uint64_t offset)>;
using Write = std::function<void(std::span<const std::byte> bytes, std::uint64_t offset)>;

struct Threads {
  std::size_t count = 1;
  // Calls `work` with each index below `indices`, on up to `count` threads.
  std::function<void(std::size_t indices, const std::function<void(std::size_t)>& work)> for_each;
};

}  // namespace blobcheck::parity
