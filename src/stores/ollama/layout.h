#pragma once

#include <string>
#include <vector>

#include "stores/builder.h"
#include "stores/ollama/names.h"

// Lists the two halves of a store: its tags and its blobs. No manifest is read here.
namespace blobcheck::stores::ollama {

// A file <host>/<namespace>/<model>/<tag>, under manifests/ or manifests-v2/.
struct Tag {
  StorePath path;
  ModelName name;
  std::string model;  // The name that reports use.
  bool is_v2 = false;
};

// Finds the tags of both trees, adds their models, and notes the stray files among them.
std::vector<Tag> find_tags(Builder& builder);

// What the listing of blobs/ showed.
struct BlobDirectory {
  // False if it is a dangling symlink. Nothing is known of any blob then.
  bool is_here = true;
  std::optional<std::size_t> fault;  // For Builder::finding, if it could not be listed.
  bool has_old_names = false;        // Any blob is called "sha256:<hex>".
  std::size_t count = 0;  // The inventory's first so many blobs are those that were listed.
};

// Adds each blob in blobs/, and a notice for everything else there.
BlobDirectory read_blob_directory(Builder& builder);

}  // namespace blobcheck::stores::ollama
