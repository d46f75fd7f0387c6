#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "base/ranges.h"
#include "domain/tensor_layout.h"

namespace blobcheck::formats {

// 0 for FloatType::none.
std::size_t width_of(FloatType type);

// From the first NaN to the end of the last, counted from the start of `bytes`. Those are the part
// of a tensor from `offset` on. A float that is cut by either end is not looked at.
std::optional<ByteRange> find_nans(std::span<const std::byte> bytes, std::uint64_t offset,
                                   Encoding encoding);

}  // namespace blobcheck::formats
