#pragma once

#include <cstddef>
#include <functional>

#include "stores/builder.h"

namespace blobcheck::stores {

// Gives what calling `read(builder, index)` for each index in turn would, but reads several parts
// at once. `read` may add only what Builder::append takes, and look only for blobs that it then
// adds. Only those in `shared_directory` may be another part's too.
void read_in_parts(Builder& builder, std::size_t count, const StorePath& shared_directory,
                   const std::function<void(Builder&, std::size_t index)>& read);

}  // namespace blobcheck::stores
