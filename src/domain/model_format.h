#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace blobcheck {

// What a model file's name, or its role in a manifest, promises.
enum class ModelFormat : std::uint8_t {
  gguf,
  safetensors,
  archive,  // PyTorch's endings, which other files have too.
  any,      // A layer of weights, which may be in any format.
};

// Nothing for a hidden file, or one with another ending.
std::optional<ModelFormat> format_promised_by(std::string_view file_name);

}  // namespace blobcheck
