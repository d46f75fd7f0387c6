#pragma once

#include <cstdint>
#include <optional>

namespace blobcheck::formats {

// How a GGUF tensor of one type is stored: each row is a whole number of blocks.
struct TensorType {
  // What another writer may have meant by the same number.
  enum class Doubt : std::uint8_t { none, may_be_longer, any_length };

  std::uint32_t number;
  std::uint32_t block_elements;
  std::uint32_t block_bytes;
  Doubt doubt = Doubt::none;
};

// Every known type's number is below this.
constexpr std::uint32_t kTensorTypeLimit = 64;

std::optional<TensorType> tensor_type(std::uint32_t number);

}  // namespace blobcheck::formats
