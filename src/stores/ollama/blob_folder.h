#pragma once

#include "stores/builder.h"

namespace blobcheck::stores::ollama {

// Adds each blob in blobs/, and a notice for everything else there. False if blobs/ is a link to a
// place that is not there, in which case nothing can be said of any blob.
bool read_blob_folder(Builder& builder);

}  // namespace blobcheck::stores::ollama
