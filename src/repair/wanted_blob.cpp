#include "repair/wanted_blob.h"

#include <algorithm>

#include "hash/hasher.h"

namespace blobcheck::repair {

std::vector<std::optional<std::uint64_t>> WantedBlob::possible_sizes() const {
  if (blob.digest == hash::digest_of(blob.digest.algorithm, "")) {
    return {0};
  }
  std::vector<std::optional<std::uint64_t>> sizes;
  const auto add = [&](std::uint64_t one) {
    if (std::ranges::find(sizes, one) == sizes.end()) {
      sizes.emplace_back(one);
    }
  };
  for (const Use& use : blob.uses) {
    if (use.declared_size > 0) {
      add(static_cast<std::uint64_t>(*use.declared_size));
    }
  }
  if (sizes.empty()) {
    return {std::nullopt};
  }
  const std::uint64_t present = judged.info.size();
  std::stable_partition(sizes.begin(), sizes.end(),
                        [&](const auto& one) { return one == present; });
  if (judged.status == engine::Outcome::Status::mismatch && present > 0) {
    add(present);
  }
  return sizes;
}

}  // namespace blobcheck::repair
