#pragma once

#include "stores/builder.h"

namespace blobcheck::stores::huggingface {

void read_cache(Builder& builder);

}  // namespace blobcheck::stores::huggingface
