#pragma once

#include <optional>

#include "base/units.h"
#include "domain/tensor_layout.h"
#include "formats/model_file.h"

namespace blobcheck::formats {

constexpr std::uint64_t kShortestHole = 64 * kKiB;
constexpr std::uint64_t kZeroPageBytes = 4 * kKiB;

// `pages` are all zeros, and the page on either side is not. Gives the exact run of zeros, unless
// it is short or the model may have been saved with it.
std::optional<ByteRange> as_hole(const Bytes& file, const Tensors& tensors, ByteRange pages);

// Whether such a run is made of whole rows or tensors, whatever its length.
bool follows_rows(const Bytes& file, const Tensors& tensors, ByteRange pages);

}  // namespace blobcheck::formats
