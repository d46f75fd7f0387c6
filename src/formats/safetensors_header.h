#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/cursor.h"

namespace blobcheck::formats {

// A member of the header's object, other than `__metadata__`. What is absent or invalid is empty.
struct SafetensorsEntry {
  std::string name;
  bool has_tensor_fields = false;
  std::optional<std::string> dtype;
  std::optional<std::uint64_t> elements;
  std::vector<std::uint64_t> shape;  // The first few dimensions.
  std::vector<std::uint64_t> offsets;
};

// Parses the JSON from the cursor up to `end`. Gives the hashes of the tensors' data that trainers
// leave in `__metadata__`, as they are spelled. Throws EarlyAnswer.
std::vector<std::string> for_each_entry(Cursor& cursor, std::uint64_t end,
                                        const std::function<void(const SafetensorsEntry&)>& visit);

}  // namespace blobcheck::formats
