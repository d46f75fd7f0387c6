#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <optional>
#include "domain/tensor_layout.h"
#include "formats/cursor.h"

// What one of PyTorch's pickles says of its tensors. The opcodes are only read: nothing is
// imported, and nothing is called.
namespace blobcheck::formats {

// A run of elements that tensors are views of.
struct PickledStorage {
  std::uint64_t elements = 0;
  std::uint64_t element_bytes = 0;  // 0 for a type that we do not know.
  FloatType type = FloatType::none;
  // These two are of a tensor that fills the storage row by row, if there is one.
  std::string name;
  std::optional<std::vector<std::uint64_t>> shape;

  [[nodiscard]] Tensor tensor_at(ByteRange range) const;
};

struct Pickle {
  std::map<std::string, PickledStorage> storages;  // By key.
  std::vector<std::string> texts;                  // The short strings, in order.
};

// Reads up to the pickle's STOP. Throws EarlyAnswer.
Pickle scan_pickle(Cursor& cursor);

}  // namespace blobcheck::formats
