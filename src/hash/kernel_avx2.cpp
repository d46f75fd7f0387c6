// Eight streams, one in each word of a register. Blocks are transposed on the way in, so that one
// register holds the same word of all.

#if defined(__x86_64__)

#include <immintrin.h>

#include "hash/vector_rounds.h"

#define AVX2_FUNCTION __attribute__((target("avx2")))
#define AVX2_INLINE AVX2_FUNCTION __attribute__((always_inline)) inline

namespace blobcheck::hash {
namespace {

using EightWords = std::uint32_t __attribute__((vector_size(4 * kAvx2Lanes)));
using EightPointers = std::array<const std::byte*, kAvx2Lanes>;

// Four words of stream `lane` beside the same four of stream `lane + 4`, in host byte order.
AVX2_INLINE __m256i load_row(const EightPointers& data, std::size_t lane, std::size_t offset) {
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  const __m256i row = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(data[lane + 4] + offset),
                                          reinterpret_cast<const __m128i*>(data[lane] + offset));
  return _mm256_shuffle_epi8(row, _mm256_broadcastsi128_si256(big_endian));
}

AVX2_INLINE void load_four_words(const EightPointers& data, std::size_t offset, EightWords* words) {
  const __m256i row0 = load_row(data, 0, offset);
  const __m256i row1 = load_row(data, 1, offset);
  const __m256i row2 = load_row(data, 2, offset);
  const __m256i row3 = load_row(data, 3, offset);
  const __m256i low01 = _mm256_unpacklo_epi32(row0, row1);
  const __m256i low23 = _mm256_unpacklo_epi32(row2, row3);
  const __m256i high01 = _mm256_unpackhi_epi32(row0, row1);
  const __m256i high23 = _mm256_unpackhi_epi32(row2, row3);
  words[0] = reinterpret_cast<EightWords>(_mm256_unpacklo_epi64(low01, low23));
  words[1] = reinterpret_cast<EightWords>(_mm256_unpackhi_epi64(low01, low23));
  words[2] = reinterpret_cast<EightWords>(_mm256_unpacklo_epi64(high01, high23));
  words[3] = reinterpret_cast<EightWords>(_mm256_unpackhi_epi64(high01, high23));
}

AVX2_FUNCTION void compress_eight(std::span<const Lane> streams, std::size_t blocks) {
  VectorLanes<EightWords> lanes(streams);
  for (std::size_t offset = 0; offset < blocks * kBlockBytes; offset += kBlockBytes) {
    std::array<EightWords, 16> schedule;
#pragma GCC unroll 4
    for (std::size_t quad = 0; quad < 4; ++quad) {
      load_four_words(lanes.data, offset + 16 * quad, &schedule[4 * quad]);
    }
    compress_words(lanes.chains, schedule);
  }
  lanes.store_chains(streams);
}

}  // namespace

void compress_avx2(std::span<const Lane> streams, std::size_t blocks) {
  if (streams.size() < kFewestVectorStreams) {
    compress_libcrypto(streams, blocks);
  } else {
    compress_eight(streams, blocks);
  }
}

}  // namespace blobcheck::hash

#endif
