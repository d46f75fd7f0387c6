// Each SHA256RNDS2 needs the result of the one before it, so a single stream leaves the SHA unit
// idle for half of that instruction's latency. Two streams, issued in turn, fill it. Two is also
// all that fits: each holds two registers of state and four of message, out of sixteen.
//
// With the unit full, the limit is how many instructions the core can issue. AVX's three-operand
// forms save the register copies around the message schedule, so the same code is compiled twice.

#if defined(__x86_64__)

#include <immintrin.h>

#include "hash/instruction_sets.h"

#define SHANI_INLINE __attribute__((target("sha,sse4.1"), always_inline)) inline

namespace blobcheck::hash {
namespace {

// The working variables as the instruction wants them, highest word first.
struct ShaniState {
  __m128i abef;
  __m128i cdgh;
};

// The last sixteen words of the message schedule, oldest first.
struct ShaniSchedule {
  __m128i oldest;
  __m128i second;
  __m128i third;
  __m128i newest;
};

SHANI_INLINE __m128i load_words(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

SHANI_INLINE ShaniState load_state(const ChainValue& chain) {
  const __m128i abcd = _mm_shuffle_epi32(load_words(chain.data()), 0x1b);
  const __m128i efgh = _mm_shuffle_epi32(load_words(&chain[4]), 0x1b);
  return {_mm_unpackhi_epi64(efgh, abcd), _mm_unpacklo_epi64(efgh, abcd)};
}

SHANI_INLINE void store_state(const ShaniState& state, ChainValue& chain) {
  auto* const halves = reinterpret_cast<__m128i*>(chain.data());
  _mm_storeu_si128(halves, _mm_shuffle_epi32(_mm_unpackhi_epi64(state.cdgh, state.abef), 0x1b));
  _mm_storeu_si128(halves + 1, _mm_shuffle_epi32(_mm_unpacklo_epi64(state.cdgh, state.abef), 0x1b));
}

// Appends the four words for rounds 4 * quad and on.
SHANI_INLINE void append_words(ShaniSchedule& schedule, const std::byte* block, std::size_t quad) {
  __m128i words;
  if (quad < 4) {
    const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    words = _mm_shuffle_epi8(load_words(block + 16 * quad), big_endian);
  } else {
    const __m128i seven_back = _mm_alignr_epi8(schedule.newest, schedule.third, 4);
    words = _mm_add_epi32(_mm_sha256msg1_epu32(schedule.oldest, schedule.second), seven_back);
    words = _mm_sha256msg2_epu32(words, schedule.newest);
  }
  schedule = {schedule.second, schedule.third, schedule.newest, words};
}

SHANI_INLINE void four_rounds(ShaniState& state, __m128i message, std::size_t quad) {
  const __m128i words = _mm_add_epi32(message, load_words(&kRoundConstants[4 * quad]));
  // After two rounds the old a, b, e and f are the new c, d, g and h, so the registers swap roles.
  state.cdgh = _mm_sha256rnds2_epu32(state.cdgh, state.abef, words);
  state.abef = _mm_sha256rnds2_epu32(state.abef, state.cdgh, _mm_shuffle_epi32(words, 0x0e));
}

template <std::size_t Count>
SHANI_INLINE void compress_interleaved(const Lane* streams, std::size_t blocks) {
  constexpr std::size_t kPrefetchDistance = 16 * kBlockBytes;
  std::array<ShaniState, Count> states;
  std::array<const std::byte*, Count> data;
  for (std::size_t lane = 0; lane < Count; ++lane) {
    states[lane] = load_state(*streams[lane].chain);
    data[lane] = streams[lane].data;
  }
  for (std::size_t offset = 0; offset < blocks * kBlockBytes; offset += kBlockBytes) {
    const std::array<ShaniState, Count> before = states;
    std::array<ShaniSchedule, Count> schedules{};
    // The schedule runs one step ahead of the rounds, so that they never wait for it.
#pragma GCC unroll 17
    for (std::size_t step = 0; step <= 16; ++step) {
#pragma GCC unroll 2
      for (std::size_t lane = 0; lane < Count; ++lane) {
        const __m128i ready = schedules[lane].newest;
        if (step < 16) {
          append_words(schedules[lane], data[lane] + offset, step);
        }
        if (step > 0) {
          four_rounds(states[lane], ready, step - 1);
        }
      }
    }
#pragma GCC unroll 2
    for (std::size_t lane = 0; lane < Count; ++lane) {
      __builtin_prefetch(data[lane] + offset + kPrefetchDistance);
      states[lane].abef = _mm_add_epi32(states[lane].abef, before[lane].abef);
      states[lane].cdgh = _mm_add_epi32(states[lane].cdgh, before[lane].cdgh);
    }
  }
  for (std::size_t lane = 0; lane < Count; ++lane) {
    store_state(states[lane], *streams[lane].chain);
  }
}

SHANI_INLINE void compress_one_or_two(std::span<const Lane> streams, std::size_t blocks) {
  if (streams.size() == 2) {
    compress_interleaved<2>(streams.data(), blocks);
  } else {
    compress_interleaved<1>(streams.data(), blocks);
  }
}

}  // namespace

__attribute__((target("sha,avx"))) void compress_shani_avx(std::span<const Lane> streams,
                                                           std::size_t blocks) {
  compress_one_or_two(streams, blocks);
}

__attribute__((target("sha,sse4.1"))) void compress_shani_sse(std::span<const Lane> streams,
                                                              std::size_t blocks) {
  compress_one_or_two(streams, blocks);
}

}  // namespace blobcheck::hash

#endif
