#pragma once

#include "hash/instruction_sets.h"

// SHA-256 as FIPS 180-4 writes it, on the compiler's vectors of any width: each word of a `Words`
// belongs to another stream. All of it is inlined into a kernel, and takes on that kernel's
// instruction set. Vectors go by reference, since by value their ABI would depend on that set.
#define VECTOR_INLINE __attribute__((always_inline)) inline

namespace blobcheck::hash {

template <typename Words>
struct VectorLanes {
  static constexpr std::size_t kCount = sizeof(Words) / sizeof(std::uint32_t);
  static_assert(kCount <= kMaxLanes);

  VECTOR_INLINE explicit VectorLanes(std::span<const Lane> streams) {
    for (std::size_t lane = 0; lane < kCount; ++lane) {
      // A lane with no stream repeats the first one's work, and its result is dropped.
      const Lane& stream = streams[lane < streams.size() ? lane : 0];
      data[lane] = stream.data;
      for (std::size_t word = 0; word < 8; ++word) {
        chains[word][lane] = (*stream.chain)[word];
      }
    }
  }

  VECTOR_INLINE void store_chains(std::span<const Lane> streams) const {
    for (std::size_t lane = 0; lane < streams.size(); ++lane) {
      for (std::size_t word = 0; word < 8; ++word) {
        (*streams[lane].chain)[word] = chains[word][lane];
      }
    }
  }

  std::array<Words, 8> chains{};
  std::array<const std::byte*, kCount> data{};
};

// The standard's upper-case sigma: three rotations to the right.
template <unsigned A, unsigned B, unsigned C, typename Words>
VECTOR_INLINE void add_big_sigma(Words& sum, const Words& x) {
  sum += (x >> A | x << (32 - A)) ^ (x >> B | x << (32 - B)) ^ (x >> C | x << (32 - C));
}

// Its lower-case sigma: two rotations and a shift.
template <unsigned A, unsigned B, unsigned C, typename Words>
VECTOR_INLINE void add_small_sigma(Words& sum, const Words& x) {
  sum += (x >> A | x << (32 - A)) ^ (x >> B | x << (32 - B)) ^ (x >> C);
}

template <typename Words>
VECTOR_INLINE void extend_schedule(std::array<Words, 16>& schedule, std::size_t step) {
  add_small_sigma<7, 18, 3>(schedule[step], schedule[(step + 1) % 16]);
  schedule[step] += schedule[(step + 9) % 16];
  add_small_sigma<17, 19, 10>(schedule[step], schedule[(step + 14) % 16]);
}

// The variables stay in place and their names rotate, which unrolling makes free.
template <typename Words>
VECTOR_INLINE void one_round(std::array<Words, 8>& state, std::size_t step, const Words& word,
                             std::uint32_t constant) {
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
  h += word + constant + choice;
  add_big_sigma<6, 11, 25>(h, e);
  d += h;
  h += majority;
  add_big_sigma<2, 13, 22>(h, a);
}

// Takes in one block, whose sixteen words `schedule` holds at first.
template <typename Words>
VECTOR_INLINE void compress_words(std::array<Words, 8>& chains, std::array<Words, 16>& schedule) {
  std::array<Words, 8> state = chains;
#pragma GCC unroll 16
  for (std::size_t step = 0; step < 16; ++step) {
    one_round(state, step, schedule[step], kRoundConstants[step]);
  }
#pragma GCC unroll 1
  for (std::size_t round = 16; round < 64; round += 16) {
#pragma GCC unroll 16
    for (std::size_t step = 0; step < 16; ++step) {
      extend_schedule(schedule, step);
      one_round(state, step, schedule[step], kRoundConstants[round + step]);
    }
  }
#pragma GCC unroll 8
  for (std::size_t word = 0; word < 8; ++word) {
    chains[word] += state[word];
  }
}

}  // namespace blobcheck::hash
