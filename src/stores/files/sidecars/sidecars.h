#pragma once

#include <map>
#include <string_view>

#include "stores/files/listed_files.h"

// The publishers' digests that downloaders leave on the disk.
namespace blobcheck::stores::files::sidecars {

// Whether a file of this name may describe a model file beside it.
bool is_sidecar(std::string_view file_name);

// Only for model files that are present. A sidecar that cannot be used gets a notice.
std::map<StorePath, ListedFile> find_digests(Builder& builder, const DirectoryContents& contents);

}  // namespace blobcheck::stores::files::sidecars
