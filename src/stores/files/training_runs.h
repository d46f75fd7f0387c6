#pragma once

#include <string_view>

#include "base/path.h"

// Model files that were saved here, and so cannot be downloaded again.
namespace blobcheck::stores::files {

// Whether a trainer writes a file of this name beside its weights.
bool is_sign_of_training(std::string_view file_name);

// A directory called "checkpoints" is no sign: ComfyUI and PyTorch keep downloads in one.
bool is_named_as_training_save(const Path& file);

}  // namespace blobcheck::stores::files
