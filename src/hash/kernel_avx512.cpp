// Sixteen streams, one in each word of a register. Beyond twice the width of AVX2, it gains from
// rotations and three-way logic in one instruction each, and from 32 registers.

#if defined(__x86_64__)

#include "hash/sixteen_lanes.h"

namespace blobcheck::hash {

__attribute__((target("avx512f"))) void compress_avx512(std::span<const Lane> streams,
                                                        std::size_t blocks) {
  if (streams.size() < kFewestVectorStreams) {
    compress_libcrypto(streams, blocks);
  } else {
    compress_sixteen(streams, blocks);
  }
}

}  // namespace blobcheck::hash

#endif
