#include "hash/known_answer.h"

#include <algorithm>

#include "hash/sha256.h"

namespace blobcheck::hash {
namespace {

// NIST's example of a message that is padded to two blocks.
bool reference_is_right() {
  return sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq").hex ==
         "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1";
}

}  // namespace

bool gives_known_answer(const Kernel& kernel) {
  constexpr std::size_t kBlocks = 2;
  std::array<std::byte, kBlocks * kBlockBytes + kMaxLanes> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::byte>(i * 151);
  }
  // Each lane has bytes and a start of its own, so that one mistaken for another shows.
  std::array<ChainValue, kMaxLanes> starts{};
  std::array<ChainValue, kMaxLanes> expected{};
  std::array<ChainValue, kMaxLanes> chains{};
  std::array<Lane, kMaxLanes> lanes{};
  ChainValue chain = kInitialChain;
  for (std::size_t lane = 0; lane < kernel.lanes; ++lane) {
    starts[lane] = chain;
    absorb(chain, std::span(bytes).subspan(lane, kBlocks * kBlockBytes));
    expected[lane] = chain;
    lanes[lane] = {&chains[lane], &bytes[lane]};
  }
  for (std::size_t count = 1; count <= kernel.lanes; ++count) {
    chains = starts;
    kernel.compress(std::span(lanes).first(count), kBlocks);
    if (!std::ranges::equal(std::span(chains).first(count), std::span(expected).first(count))) {
      return false;
    }
  }
  return reference_is_right();
}

}  // namespace blobcheck::hash
