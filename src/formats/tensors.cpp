#include "formats/tensors.h"

#include <algorithm>
#include <tuple>

#include "formats/cursor.h"
#include "formats/model_file.h"

namespace blobcheck::formats {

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
