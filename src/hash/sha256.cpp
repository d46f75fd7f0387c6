#include "hash/sha256.h"

#include <algorithm>

#include "hash/instruction_sets.h"

namespace blobcheck::hash {

void absorb(ChainValue& chain, std::span<const std::byte> blocks) {
  const Lane lane{&chain, blocks.data()};
  compress_libcrypto({&lane, 1}, blocks.size() / kBlockBytes);
}

void finish(ChainValue& chain, std::span<const std::byte> last, std::uint64_t length) {
  const auto tail = last.last(last.size() % kBlockBytes);
  absorb(chain, last.first(last.size() - tail.size()));

  std::array<std::byte, 2 * kBlockBytes> padded{};
  std::copy(tail.begin(), tail.end(), padded.begin());
  padded[tail.size()] = std::byte{0x80};
  const std::size_t end =
      tail.size() + 1 + sizeof length <= kBlockBytes ? kBlockBytes : padded.size();
  for (std::size_t i = 0; i < sizeof length; ++i) {
    padded[end - 1 - i] = static_cast<std::byte>((length * 8) >> (8 * i));
  }
  absorb(chain, std::span(padded).first(end));
}

Digest sha256(std::string_view bytes) {
  ChainValue chain = kInitialChain;
  finish(chain, std::as_bytes(std::span(bytes)), bytes.size());
  return Digest::from_chain(chain);
}

}  // namespace blobcheck::hash
