#pragma once

#include <map>
#include <string_view>

#include "stores/files/listed_files.h"

// The publishers' digests that downloaders leave on the disk.
namespace blobcheck::stores::files::sidecars {

// Whether a file of this name may describe a model file beside it.
bool is_sidecar(std::string_view file_name);

// What the sidecars beside a model file say of its origin, whether or not they have its digest.
// `shares_stem` says that another model file there differs from it only in its ending.
std::vector<Provenance> origins_beside(const Path& model, bool shares_stem);

// Only for model files that are present. A sidecar that cannot be used gets a notice.
std::map<StorePath, ListedFile> find_digests(Builder& builder, const DirectoryContents& contents);

}  // namespace blobcheck::stores::files::sidecars
