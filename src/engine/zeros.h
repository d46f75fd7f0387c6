#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/zeros.h"
#include "domain/reading.h"

namespace blobcheck::engine {

// What a lost write zeroes at the least.
constexpr std::size_t kZeroBlockBytes = 4096;

// Notes the aligned blocks of zeros in these bytes, which lie at `offset` in their file. Calls come
// in order, at multiples of the block size. Runs past the first `most_runs` are only counted.
void scan_for_zeros(ZeroMap& map, std::span<const std::byte> bytes, std::uint64_t offset,
                    std::size_t most_runs);

// Which blocks of a file are zeros, from reads in any order. Threads may note different segments at
// the same time.
class ZeroBlocks {
 public:
  ZeroBlocks(std::uint64_t size, std::uint64_t stride);

  // These lie within one segment, at a multiple of the block size.
  void note(std::span<const std::byte> bytes, std::uint64_t offset);
  // As `scan_for_zeros` would for the bytes of that range.
  void add_to(ZeroMap& map, ByteRange range, std::size_t most_runs) const;

 private:
  std::uint64_t stride_ = 1;
  std::vector<std::vector<bool>> segments_;  // Empty for one without zeros.
};

}  // namespace blobcheck::engine
