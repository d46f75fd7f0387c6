#pragma once

#include <vector>

#include "stores/builder.h"
#include "stores/ollama/blob_directory.h"
#include "stores/ollama/tags.h"

namespace blobcheck::stores::ollama {

// Reads the manifest behind each tag. Under manifests-v2/ that manifest is a blob, of which the tag
// is a link, a hard link or a copy.
void read_tags(Builder& builder, const BlobDirectory& blobs, const std::vector<Tag>& tags);

}  // namespace blobcheck::stores::ollama
