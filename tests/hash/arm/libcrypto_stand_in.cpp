// Takes the place of src/hash/kernel_libcrypto.cpp in scripts/arm-kernel, since Debian has no
// libcrypto for its cross compilers. It shares no code with the ARM kernel but the constants.

#include "hash/vector_rounds.h"

namespace blobcheck::hash {

void compress_libcrypto(std::span<const Lane> streams, std::size_t blocks) {
  for (const Lane& stream : streams) {
    for (std::size_t block = 0; block < blocks; ++block) {
      std::array<std::uint32_t, 16> words{};
      for (std::size_t i = 0; i < kBlockBytes; ++i) {
        words[i / 4] = words[i / 4] << 8U |
                       std::to_integer<std::uint32_t>(stream.data[block * kBlockBytes + i]);
      }
      compress_words(*stream.chain, words);
    }
  }
}

}  // namespace blobcheck::hash
