#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace blobcheck {

// What a model file's name, or its role in a manifest, promises.
enum class ModelFormat : std::uint8_t {
  gguf,
  safetensors,
  onnx,
  archive,      // PyTorch's endings, which other files have too.
  binary,       // A ".bin", which may be in any format, and is most often no model.
  any,          // A layer of weights, which may be in any format.
  tensor_data,  // Bare tensors, which an ONNX file describes.
  companion,    // A configuration or a tokenizer beside weights.
};

// Nothing for a hidden file, or one with another ending.
std::optional<ModelFormat> format_promised_by(std::string_view file_name);

// Whether only its first bytes show that a file with such a name is a model.
constexpr bool is_ambiguous(ModelFormat format) {
  return format == ModelFormat::archive || format == ModelFormat::binary;
}

}  // namespace blobcheck
