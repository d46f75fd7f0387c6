// SHA-256 as FIPS 180-4 writes it, on vectors: each of a register's eight words belongs to another
// stream. Blocks are transposed on the way in, so that one register holds the same word of all.

#if defined(__x86_64__)

#include <immintrin.h>

#include "hash/instruction_sets.h"

#define AVX2_FUNCTION __attribute__((target("avx2")))
#define AVX2_INLINE AVX2_FUNCTION __attribute__((always_inline)) inline

namespace blobcheck::hash {
namespace {

using Words = std::uint32_t __attribute__((vector_size(32)));
using EightPointers = std::array<const std::byte*, kMaxLanes>;

AVX2_INLINE Words rotate_right(Words x, unsigned bits) {
  return (x >> bits) | (x << (32 - bits));
}

// Four words of stream `lane` beside the same four of stream `lane + 4`, in host byte order.
AVX2_INLINE __m256i load_row(const EightPointers& data, std::size_t lane, std::size_t offset) {
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  const __m256i row = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(data[lane + 4] + offset),
                                          reinterpret_cast<const __m128i*>(data[lane] + offset));
  return _mm256_shuffle_epi8(row, _mm256_broadcastsi128_si256(big_endian));
}

AVX2_INLINE void load_four_words(const EightPointers& data, std::size_t offset, Words* words) {
  const __m256i row0 = load_row(data, 0, offset);
  const __m256i row1 = load_row(data, 1, offset);
  const __m256i row2 = load_row(data, 2, offset);
  const __m256i row3 = load_row(data, 3, offset);
  const __m256i low01 = _mm256_unpacklo_epi32(row0, row1);
  const __m256i low23 = _mm256_unpacklo_epi32(row2, row3);
  const __m256i high01 = _mm256_unpackhi_epi32(row0, row1);
  const __m256i high23 = _mm256_unpackhi_epi32(row2, row3);
  words[0] = reinterpret_cast<Words>(_mm256_unpacklo_epi64(low01, low23));
  words[1] = reinterpret_cast<Words>(_mm256_unpackhi_epi64(low01, low23));
  words[2] = reinterpret_cast<Words>(_mm256_unpacklo_epi64(high01, high23));
  words[3] = reinterpret_cast<Words>(_mm256_unpackhi_epi64(high01, high23));
}

AVX2_INLINE void extend_schedule(std::array<Words, 16>& schedule, std::size_t step) {
  const Words x = schedule[(step + 1) % 16];
  const Words y = schedule[(step + 14) % 16];
  schedule[step] += (rotate_right(x, 7) ^ rotate_right(x, 18) ^ (x >> 3U)) +
                    schedule[(step + 9) % 16] +
                    (rotate_right(y, 17) ^ rotate_right(y, 19) ^ (y >> 10U));
}

// The variables stay in place and their names rotate, which unrolling makes free.
AVX2_INLINE void one_round(std::array<Words, 8>& state, std::size_t step, Words word) {
  const std::size_t first = 8 - step % 8;
  const Words a = state[first % 8];
  const Words b = state[(first + 1) % 8];
  const Words c = state[(first + 2) % 8];
  Words& d = state[(first + 3) % 8];
  const Words e = state[(first + 4) % 8];
  const Words f = state[(first + 5) % 8];
  const Words g = state[(first + 6) % 8];
  Words& h = state[(first + 7) % 8];
  const Words choice = ((f ^ g) & e) ^ g;
  const Words majority = ((a ^ b) & (b ^ c)) ^ b;
  h += word + choice + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25));
  d += h;
  h += majority + (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22));
}

AVX2_INLINE void compress_block(std::array<Words, 8>& chains, const EightPointers& data,
                                std::size_t offset) {
  std::array<Words, 8> state = chains;
  std::array<Words, 16> schedule;
#pragma GCC unroll 4
  for (std::size_t quad = 0; quad < 4; ++quad) {
    load_four_words(data, offset + 16 * quad, &schedule[4 * quad]);
  }
#pragma GCC unroll 16
  for (std::size_t step = 0; step < 16; ++step) {
    one_round(state, step, schedule[step] + kRoundConstants[step]);
  }
#pragma GCC unroll 1
  for (std::size_t round = 16; round < 64; round += 16) {
#pragma GCC unroll 16
    for (std::size_t step = 0; step < 16; ++step) {
      extend_schedule(schedule, step);
      one_round(state, step, schedule[step] + kRoundConstants[round + step]);
    }
  }
#pragma GCC unroll 8
  for (std::size_t word = 0; word < 8; ++word) {
    chains[word] += state[word];
  }
}

AVX2_FUNCTION void compress_eight(std::span<const Lane> streams, std::size_t blocks) {
  EightPointers data;
  std::array<Words, 8> chains{};
  for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
    // A lane with no stream repeats the first one's work, and its result is dropped.
    const Lane& stream = streams[lane < streams.size() ? lane : 0];
    data[lane] = stream.data;
    for (std::size_t word = 0; word < 8; ++word) {
      chains[word][lane] = (*stream.chain)[word];
    }
  }
  for (std::size_t block = 0; block < blocks; ++block) {
    compress_block(chains, data, block * kBlockBytes);
  }
  for (std::size_t lane = 0; lane < streams.size(); ++lane) {
    for (std::size_t word = 0; word < 8; ++word) {
      (*streams[lane].chain)[word] = chains[word][lane];
    }
  }
}

}  // namespace

void compress_avx2(std::span<const Lane> streams, std::size_t blocks) {
  // Eight lanes cost about as much as three scalar streams, however few are in use.
  if (streams.size() < 3) {
    compress_libcrypto(streams, blocks);
  } else {
    compress_eight(streams, blocks);
  }
}

}  // namespace blobcheck::hash

#endif
