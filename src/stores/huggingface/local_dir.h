#pragma once

#include "stores/builder.h"

namespace blobcheck::stores::huggingface {

bool is_local_dir(const Path& directory);

// Such a directory records each file's commit and ETag, but not the repo that it came from.
void read_local_dir(Builder& builder);

}  // namespace blobcheck::stores::huggingface
