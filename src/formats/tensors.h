#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/ranges.h"
#include "domain/tensor_layout.h"

// Where a file's tensors lie, whatever its format.
namespace blobcheck::formats {

// A file with more is of unknown shape. This bounds the memory, at 12 MiB.
constexpr std::size_t kMaxTensors = std::size_t{1} << 19U;
constexpr std::size_t kMaxShownNameBytes = 256;

void sort_by_offset(Tensors& tensors);

// These take sorted tensors, none of them empty.
std::optional<std::pair<Tensor, Tensor>> first_overlap(const Tensors& tensors);
// Whether there is more than padding before any of them.
bool has_gaps(const Tensors& tensors, std::uint64_t alignment);
// The first kMaxNamedTensors.
Tensors touched_by(const Ranges& damage, const Tensors& tensors, std::uint64_t data_offset);

}  // namespace blobcheck::formats
