#pragma once

#include <string_view>

#include "stores/builder.h"

namespace blobcheck::stores {

// Whether the name alone suggests a model. Most files that end in ".bin" are none.
bool is_named_as_weights(std::string_view file_name);

// By its name and, for PyTorch's endings, its first bytes. Where those cannot be read, by the name.
bool is_model_file(const Builder& builder, const StorePath& path);

// Whatever its name. False where it cannot be read.
bool begins_as_model_file(const Builder& builder, const StorePath& path);
// Whether a repo may keep weights under such a name, also in a format that blobcheck does not read.
bool may_hold_weights(std::string_view file_name);

// A configuration or a tokenizer, if it lies beside weights. An index of weights is none.
bool is_named_as_companion(std::string_view file_name);
// It marks a Diffusers pipeline, some of whose subdirectories hold only such files.
constexpr std::string_view kPipelineIndex = "model_index.json";
// Whether its first bytes show that no program can use it. False where they cannot be read.
bool begins_as_bad_companion(const Builder& builder, const StorePath& path);

// Whether a browser or a downloader gives this name to a file that it is still writing.
bool is_partial_download(std::string_view file_name);
// Whether the file was written to in the last minute.
bool is_being_written(const Path& path);

// The notice for a model file that lies in a store and has no digest there.
std::string unverified_model_file(const Path& path);

}  // namespace blobcheck::stores
