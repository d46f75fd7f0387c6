#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "stores/recognition.h"

// Any directory of model files or of checksum lists, as LM Studio, ComfyUI and llama.cpp keep them.
namespace blobcheck::stores::files {

constexpr std::string_view kKind = "files";

StoreKind kind();

// Below a home, by its present and its earlier name.
constexpr std::string_view kLmStudioLocation = ".lmstudio/models";
constexpr std::string_view kOlderLmStudioLocation = ".cache/lm-studio/models";
// Where the settings in this home have LM Studio keep its models instead.
std::vector<Location> locations_in_lm_studio_settings(const Path& home);

// The plain files in a directory that the user named for these stores.
Store store_beside(const Path& directory, std::vector<Recognised> stores);

// For each of these files of the directory that is a model file or is listed, a store that means
// its model.
std::map<std::string, Store> stores_of_files(const Path& directory,
                                             const std::set<std::string>& names,
                                             const StopCondition& stop);

}  // namespace blobcheck::stores::files
