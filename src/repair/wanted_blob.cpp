#include "repair/wanted_blob.h"

#include "hash/hasher.h"

namespace blobcheck::repair {

std::optional<std::uint64_t> WantedBlob::size() const {
  if (blob.digest == hash::digest_of(blob.digest.algorithm, "")) {
    return 0;
  }
  if (const auto declared = Inventory::declared_size(blob); declared > 0) {
    return static_cast<std::uint64_t>(*declared);
  }
  return std::nullopt;
}

}  // namespace blobcheck::repair
