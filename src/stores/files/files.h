#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stores/recognition.h"

// Any directory of model files or of checksum lists, as LM Studio, ComfyUI and llama.cpp keep them.
namespace blobcheck::stores::files {

constexpr std::string_view kKind = "files";

StoreKind kind();

// The plain files in a directory that the user named for these stores.
Store store_beside(const Path& directory, std::vector<Recognised> stores);

// Nothing if it is neither a model file nor listed.
std::optional<Store> store_of_one_file(const Path& file, const StopCondition& stop);

}  // namespace blobcheck::stores::files
