#pragma once

#include <cstdint>
#include <span>

#include "domain/reading.h"

namespace blobcheck::engine {

// What a lost write zeroes at the least.
constexpr std::size_t kZeroBlockBytes = 4096;

// Notes the aligned blocks of zeros in these bytes, which lie at `offset` in their file. Calls come
// in order, at multiples of the block size. Runs past the first `most_runs` are only counted.
void scan_for_zeros(ZeroMap& map, std::span<const std::byte> bytes, std::uint64_t offset,
                    std::size_t most_runs);

bool is_all_zero(std::span<const std::byte> bytes);

}  // namespace blobcheck::engine
