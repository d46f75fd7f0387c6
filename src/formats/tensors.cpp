#include "formats/tensors.h"

#include <algorithm>
#include <tuple>

#include "formats/cursor.h"
#include "formats/model_file.h"

namespace blobcheck::formats {

std::uint32_t row_bytes_of(std::uint64_t bytes, std::span<const std::uint64_t> shape) {
  constexpr std::uint64_t kShortestRow = 256;
  constexpr std::uint64_t kShortestRowOfMatrix = 16;
  constexpr std::uint64_t kLargeMatrix = 1U << 15U;
  std::uint64_t row = bytes;
  for (std::size_t i = 0; i + 1 < shape.size() && shape[i] > 0; ++i) {
    // In a stack of large matrices, such as experts, each has rows of its own, however short.
    const bool is_large_matrix =
        i + 2 == shape.size() && row >= kLargeMatrix && row / shape[i] >= kShortestRowOfMatrix;
    if (row < bytes && row / shape[i] < kShortestRow && !is_large_matrix) {
      break;
    }
    row /= shape[i];
  }
  return row > std::numeric_limits<std::uint32_t>::max() ? 0 : static_cast<std::uint32_t>(row);
}

Tensor tensor_of(ByteRange range, std::span<const std::uint64_t> shape, FloatType type) {
  Tensor tensor{.begin = range.offset, .end = capped_sum(range.offset, range.length)};
  // bitsandbytes packs 4-bit weights into one long column, and may declare them as floats.
  if (const bool is_column = shape.size() == 2 && shape[0] > 1 && shape[1] == 1; !is_column) {
    tensor.row_bytes = row_bytes_of(range.length, shape);
    tensor.encoding.type = type;
  }
  return tensor;
}

void add_tensor(TensorLayout& layout, Tensor tensor, std::string_view name) {
  // This bounds the names' memory. No real model has as many.
  constexpr std::size_t kMostNames = 1U << 16U;
  if (tensor.begin >= tensor.end || layout.tensors.size() == kMaxTensors) {
    return;
  }
  tensor.entry = static_cast<std::uint32_t>(layout.tensors.size());
  layout.tensors.push_back(tensor);
  if (layout.names.size() < kMostNames) {
    layout.names.emplace_back(name.substr(0, kMaxShownNameBytes));
  }
}

void finish_layout(TensorLayout& layout) {
  sort_by_offset(layout.tensors);
  std::size_t kept = 0;
  for (const Tensor& tensor : layout.tensors) {
    if (kept == 0 || tensor.begin >= layout.tensors[kept - 1].end) {
      layout.tensors[kept++] = tensor;
    }
  }
  layout.tensors.resize(kept);
}

std::vector<std::string> names_touched_by(const Ranges& damage, const TensorLayout& layout) {
  std::vector<std::string> names;
  for (const Tensor& tensor : touched_by(damage, layout.tensors, 0)) {
    if (tensor.entry < layout.names.size() && !layout.names[tensor.entry].empty()) {
      names.push_back(layout.names[tensor.entry]);
    }
  }
  return names;
}

void sort_by_offset(Tensors& tensors) {
  std::sort(tensors.begin(), tensors.end(), [](const Tensor& a, const Tensor& b) {
    return std::tie(a.begin, a.entry) < std::tie(b.begin, b.entry);
  });
}

std::optional<std::pair<Tensor, Tensor>> first_overlap(const Tensors& tensors) {
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    if (tensors[i].begin < tensors[i - 1].end) {
      return std::pair(tensors[i - 1], tensors[i]);
    }
  }
  return std::nullopt;
}

bool has_gaps(const Tensors& tensors, std::uint64_t alignment) {
  std::uint64_t expected = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.begin > expected) {
      return true;
    }
    expected = rounded_up(tensor.end, alignment);
  }
  return false;
}

Tensors touched_by(const Ranges& damage, const Tensors& tensors, std::uint64_t data_offset) {
  Tensors touched;
  auto range = damage.begin();
  for (const Tensor& tensor : tensors) {
    const std::uint64_t begin = capped_sum(data_offset, tensor.begin);
    while (range != damage.end() &&
           (range->length == 0 || capped_sum(range->offset, range->length) <= begin)) {
      ++range;
    }
    if (range == damage.end() || touched.size() == kMaxNamedTensors) {
      break;
    }
    if (range->offset < capped_sum(data_offset, tensor.end)) {
      touched.push_back(tensor);
    }
  }
  return touched;
}

}  // namespace blobcheck::formats
