// SHA256H and SHA256H2 each need the results of the pair before, so one stream waits out their
// latency. A second stream, issued in turn, can run meanwhile. Whether a core has room for it
// differs from one design to the next, so this kernel has to win a race against libcrypto.

#include "hash/instruction_sets.h"

#if defined(BLOBCHECK_HAS_ARMSHA_KERNEL)

#include <arm_neon.h>

#if defined(__clang__) && defined(__ARM_FEATURE_SHA2)
#define ARMSHA_FUNCTION
#else
#define ARMSHA_FUNCTION __attribute__((target("+crypto")))
#endif
#define ARMSHA_INLINE ARMSHA_FUNCTION __attribute__((always_inline)) inline

namespace blobcheck::hash {
namespace {

struct ArmState {
  uint32x4_t abcd;
  uint32x4_t efgh;
};

// The sixteen words of the message schedule that the next rounds take, earliest first.
struct ArmSchedule {
  uint32x4_t next;
  uint32x4_t second;
  uint32x4_t third;
  uint32x4_t last;
};

ARMSHA_INLINE uint32x4_t load_four_big_endian(const std::byte* from) {
  return vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(reinterpret_cast<const std::uint8_t*>(from))));
}

ARMSHA_INLINE ArmSchedule load_block(const std::byte* block) {
  return {load_four_big_endian(block), load_four_big_endian(block + 16),
          load_four_big_endian(block + 32), load_four_big_endian(block + 48)};
}

// Rounds 4 * quad and on.
ARMSHA_INLINE void four_rounds(ArmState& state, ArmSchedule& schedule, std::size_t quad) {
  const uint32x4_t words = vaddq_u32(schedule.next, vld1q_u32(&kRoundConstants[4 * quad]));
  uint32x4_t later = schedule.next;
  if (quad < 12) {
    later = vsha256su1q_u32(vsha256su0q_u32(later, schedule.second), schedule.third, schedule.last);
  }
  schedule = {schedule.second, schedule.third, schedule.last, later};
  state = {vsha256hq_u32(state.abcd, state.efgh, words),
           vsha256h2q_u32(state.efgh, state.abcd, words)};
}

ARMSHA_INLINE void add_state(ArmState& sum, const ArmState& more) {
  sum = {vaddq_u32(sum.abcd, more.abcd), vaddq_u32(sum.efgh, more.efgh)};
}

ARMSHA_INLINE ArmState load_state(const ChainValue& chain) {
  return {vld1q_u32(chain.data()), vld1q_u32(&chain[4])};
}

ARMSHA_INLINE void store_state(const ArmState& state, ChainValue& chain) {
  vst1q_u32(chain.data(), state.abcd);
  vst1q_u32(&chain[4], state.efgh);
}

ARMSHA_FUNCTION void compress_pair(Lane left, Lane right, std::size_t blocks) {
  ArmState left_chain = load_state(*left.chain);
  ArmState right_chain = load_state(*right.chain);
  for (std::size_t offset = 0; offset < blocks * kBlockBytes; offset += kBlockBytes) {
    ArmState left_state = left_chain;
    ArmState right_state = right_chain;
    ArmSchedule left_schedule = load_block(left.data + offset);
    ArmSchedule right_schedule = load_block(right.data + offset);
#pragma GCC unroll 16
    for (std::size_t quad = 0; quad < 16; ++quad) {
      four_rounds(left_state, left_schedule, quad);
      four_rounds(right_state, right_schedule, quad);
    }
    add_state(left_chain, left_state);
    add_state(right_chain, right_state);
  }
  store_state(left_chain, *left.chain);
  store_state(right_chain, *right.chain);
}

}  // namespace

void compress_armsha(std::span<const Lane> streams, std::size_t blocks) {
  if (streams.size() == 2) {
    compress_pair(streams[0], streams[1], blocks);
  } else {
    compress_libcrypto(streams, blocks);  // It uses the same instructions.
  }
}

}  // namespace blobcheck::hash

#endif
