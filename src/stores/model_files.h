#pragma once

#include <string_view>

#include "stores/builder.h"

namespace blobcheck::stores {

// Whether the name alone suggests a model. Most files that end in ".bin" are none.
bool is_named_as_weights(std::string_view file_name);

// By its name and, for PyTorch's endings, its first bytes. Where those cannot be read, by the name.
bool is_model_file(const Builder& builder, const StorePath& path);

// Whether a browser or a downloader gives this name to a file that it is still writing.
bool is_partial_download(std::string_view file_name);
// Whether the file was written to in the last minute.
bool is_being_written(const Path& path);

// The notice for a model file that lies in a store and has no digest there.
std::string unverified_model_file(const Path& path);

}  // namespace blobcheck::stores
