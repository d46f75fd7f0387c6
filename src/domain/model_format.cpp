#include "domain/model_format.h"

#include <string>

#include "base/text.h"

namespace blobcheck {

std::optional<ModelFormat> format_promised_by(std::string_view file_name) {
  const std::size_t dot = file_name.rfind('.');
  if (file_name.starts_with('.') || dot == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string name = lower_case(file_name);
  const std::string_view ending = std::string_view(name).substr(dot + 1);
  if (ending == "gguf") {
    return ModelFormat::gguf;
  }
  if (ending == "safetensors" || ending == "sft") {
    return ModelFormat::safetensors;
  }
  if (ending == "onnx") {
    return ModelFormat::onnx;
  }
  if (ending == "pt" || ending == "pth" || ending == "ckpt" || name.ends_with(".pth.tar")) {
    return ModelFormat::archive;
  }
  if (ending == "bin") {
    const bool is_pytorchs =
        name.find("pytorch_model") != std::string::npos || name.starts_with("adapter_model");
    return is_pytorchs ? ModelFormat::archive : ModelFormat::binary;
  }
  return std::nullopt;
}

}  // namespace blobcheck
