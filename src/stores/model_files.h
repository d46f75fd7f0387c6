#pragma once

#include <string_view>

#include "stores/builder.h"

namespace blobcheck::stores {

// Whether the name alone suggests a model. Most files that end in ".bin" are none.
bool is_named_as_weights(std::string_view file_name);

// By its name and, for PyTorch's endings, its first bytes. Where those cannot be read, by the name.
bool is_model_file(const Builder& builder, const StorePath& path);

}  // namespace blobcheck::stores
