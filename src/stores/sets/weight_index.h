#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/store_path.h"

// The `*.index.json` that says which file holds each tensor of a model.
namespace blobcheck::stores {

// "model.safetensors" for "model.safetensors.index.json", and "model.safetensors.fp16" for
// "model.safetensors.index.fp16.json". Nothing if it is no index's name.
std::optional<std::string> model_indexed_by(std::string_view file_name);

// Whether the name says that it is an index of weights. Other programs have indexes too.
bool promises_weight_index(std::string_view file_name);

// The files, relative to the index's directory, sorted and each once. Throws InvalidMetadata.
std::vector<StorePath> parse_weight_index(std::string bytes);

}  // namespace blobcheck::stores
