#include "verify/partial_digest.h"

#include <algorithm>

#include "base/units.h"
#include "hash/hasher.h"

namespace blobcheck::verify {

Digest sha256_of(std::string_view prefix, BoundedReader& file, std::uint64_t offset,
                 const StopCondition& stop) {
  const std::uint64_t size = std::max(file.info().size(), offset);
  hash::Hasher hasher(Algorithm::sha256, prefix.size() + size - offset);
  hasher.update(std::as_bytes(std::span(prefix)));
  while (offset < size) {
    if (stop.is_met()) {
      throw Stopped();
    }
    // All but the first are aligned, for direct reads.
    const std::uint64_t length = std::min<std::uint64_t>(kMiB - offset % kMiB, size - offset);
    hasher.update(file.read({offset, length}));
    offset += length;
  }
  return hasher.finish();
}

std::optional<std::uint64_t> tensor_data_offset(BoundedReader& file) {
  constexpr std::uint64_t kLengthBytes = 8;
  const std::uint64_t size = file.info().size();
  if (size < kLengthBytes) {
    return std::nullopt;
  }
  const auto bytes = file.read({0, kLengthBytes});
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < kLengthBytes; ++i) {
    length |= std::to_integer<std::uint64_t>(bytes[i]) << (8 * i);
  }
  return length <= size - kLengthBytes ? std::optional(kLengthBytes + length) : std::nullopt;
}

}  // namespace blobcheck::verify
