#include "domain/model_format.h"

#include <string>

#include "base/text.h"

namespace blobcheck {

std::optional<ModelFormat> format_promised_by(std::string_view file_name) {
  const std::size_t dot = file_name.rfind('.');
  if (file_name.starts_with('.') || dot == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string ending = lower_case(file_name.substr(dot + 1));
  if (ending == "gguf") {
    return ModelFormat::gguf;
  }
  if (ending == "safetensors") {
    return ModelFormat::safetensors;
  }
  if (ending == "pt" || ending == "pth" || ending == "ckpt" || ending == "bin") {
    return ModelFormat::archive;
  }
  return std::nullopt;
}

}  // namespace blobcheck
