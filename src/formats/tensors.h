#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <span>
#include <string>
#include <string_view>
#include "base/ranges.h"
#include "domain/tensor_layout.h"

// Where a file's tensors lie, whatever its format.
namespace blobcheck::formats {

// A file with more is of unknown shape. This bounds the memory, at 16 MiB.
constexpr std::size_t kMaxTensors = std::size_t{1} << 19U;
constexpr std::size_t kMaxShownNameBytes = 256;

// The length of a row, for a tensor of this length and shape, outermost dimension first. A row of a
// few bytes is taken together with its neighbours, as a convolution's filter is.
std::uint32_t row_bytes_of(std::uint64_t bytes, std::span<const std::uint64_t> shape);

// For a tensor of plain floats, or of other elements if `type` is none.
Tensor tensor_of(ByteRange range, std::span<const std::uint64_t> shape, FloatType type);

// An empty tensor is left out, and so are those past kMaxTensors. It sets `entry`.
void add_tensor(TensorLayout& layout, Tensor tensor, std::string_view name);

// Sorts the tensors, and drops those that overlap an earlier one.
void finish_layout(TensorLayout& layout);

std::vector<std::string> names_touched_by(const Ranges& damage, const TensorLayout& layout);

void sort_by_offset(Tensors& tensors);

// These take sorted tensors, none of them empty.
std::optional<std::pair<Tensor, Tensor>> first_overlap(const Tensors& tensors);
// Whether there is more than padding before any of them.
bool has_gaps(const Tensors& tensors, std::uint64_t alignment);
// The first kMaxNamedTensors.
Tensors touched_by(const Ranges& damage, const Tensors& tensors, std::uint64_t data_offset);

}  // namespace blobcheck::formats
