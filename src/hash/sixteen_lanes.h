#pragma once

#include <cstring>

#include "hash/vector_rounds.h"

// The body of the AVX-512 kernel. It names no instruction, so that the tests can also compile it
// for a CPU without them.
namespace blobcheck::hash {

using SixteenWords = std::uint32_t __attribute__((vector_size(4 * kAvx512Lanes)));

// Word i of both rows goes to places 2i and 2i + 1 of the 32 that `low` and `high` have together.
VECTOR_INLINE void interleave(const SixteenWords& x, const SixteenWords& y, SixteenWords& low,
                              SixteenWords& high) {
#if defined(__clang__)
  low = __builtin_shufflevector(x, y, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  high =
      __builtin_shufflevector(x, y, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
#else
  constexpr SixteenWords kLow{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  low = __builtin_shuffle(x, y, kLow);
  high = __builtin_shuffle(x, y, kLow + 8);
#endif
}

// Each pass rotates the eight bits of a word's row and column by one, so four swap the two.
VECTOR_INLINE void transpose(std::array<SixteenWords, 16>& rows) {
#pragma GCC unroll 4
  for (std::size_t pass = 0; pass < 4; ++pass) {
    const std::array<SixteenWords, 16> before = rows;
#pragma GCC unroll 8
    for (std::size_t row = 0; row < 8; ++row) {
      interleave(before[row], before[row + 8], rows[2 * row], rows[2 * row + 1]);
    }
  }
}

VECTOR_INLINE void load_big_endian(SixteenWords& words, const std::byte* block) {
  SixteenWords x;
  std::memcpy(&x, block, kBlockBytes);
  words = ((x >> 8U | x << 24U) & 0xff00ff00U) | ((x << 8U | x >> 24U) & 0x00ff00ffU);
}

VECTOR_INLINE void compress_sixteen(std::span<const Lane> streams, std::size_t blocks) {
  constexpr std::size_t kPrefetchDistance = 4 * kBlockBytes;
  VectorLanes<SixteenWords> lanes(streams);
  for (std::size_t offset = 0; offset < blocks * kBlockBytes; offset += kBlockBytes) {
    std::array<SixteenWords, 16> schedule;
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < kAvx512Lanes; ++lane) {
      load_big_endian(schedule[lane], lanes.data[lane] + offset);
      __builtin_prefetch(lanes.data[lane] + offset + kPrefetchDistance);
    }
    transpose(schedule);
    compress_words(lanes.chains, schedule);
  }
  lanes.store_chains(streams);
}

}  // namespace blobcheck::hash
