#include "hash/in_step.h"

#include <algorithm>
#include <limits>

#include "hash/sha256.h"

namespace blobcheck::hash {

std::vector<Digest> sha256_in_step(const Kernel& kernel,
                                   std::span<const std::span<const std::byte>> messages) {
  std::array<ChainValue, kMaxLanes> chains{};
  chains.fill(kInitialChain);
  // Each round ends with the shortest message that is left.
  for (std::size_t done = 0;;) {
    std::array<Lane, kMaxLanes> lanes{};
    std::size_t count = 0;
    std::size_t end = std::numeric_limits<std::size_t>::max();
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (const std::size_t blocks = messages[i].size() / kBlockBytes; blocks > done) {
        lanes.at(count++) = {&chains.at(i), messages[i].data() + done * kBlockBytes};
        end = std::min(end, blocks);
      }
    }
    if (count == 0) {
      break;
    }
    kernel.compress(std::span(lanes).first(count), end - done);
    done = end;
  }
  std::vector<Digest> digests;
  digests.reserve(messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    finish(chains.at(i), messages[i].last(messages[i].size() % kBlockBytes), messages[i].size());
    digests.push_back(Digest::from_chain(chains.at(i)));
  }
  return digests;
}

}  // namespace blobcheck::hash
