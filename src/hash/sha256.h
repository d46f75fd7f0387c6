#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "domain/digest.h"

// SHA-256 in pieces, on libcrypto: the reference that every kernel is compared with.
namespace blobcheck::hash {

// FIPS 180-4, section 5.3.3.
constexpr ChainValue kInitialChain{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

// Takes in whole blocks.
void absorb(ChainValue& chain, std::span<const std::byte> blocks);

// Takes in the last bytes of a message of `length` bytes, and the padding.
void finish(ChainValue& chain, std::span<const std::byte> last, std::uint64_t length);

Digest sha256(std::string_view bytes);

}  // namespace blobcheck::hash
