#pragma once

#include "stores/builder.h"

namespace blobcheck::stores::ollama {

// What the listing of blobs/ showed.
struct BlobDirectory {
  // False if it is a link to a place that is not there. Nothing can be said of any blob then.
  bool is_here = true;
  std::optional<std::size_t> fault;  // For Builder::finding, if it could not be listed.
  bool has_old_names = false;        // Any blob is called "sha256:<hex>".
  std::size_t count = 0;  // The inventory's first so many blobs are those that were listed.
};

// Adds each blob in blobs/, and a notice for everything else there.
BlobDirectory read_blob_directory(Builder& builder);

}  // namespace blobcheck::stores::ollama
