#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "stores/builder.h"
#include "stores/manifest.h"

namespace blobcheck::stores {

// Follows OCI descriptors from an image's top manifest down to its layers, and adds the uses.
// The store's blobs must have been added before.
class ImageWalker {
 public:
  // `path_of` says where the store keeps a digest.
  ImageWalker(Builder& builder, std::function<StorePath(const Digest&)> path_of)
      : builder_(builder), path_of_(std::move(path_of)) {}

  // `named_by` gives the image's name, the file that names it, and how to get it again.
  void add_image(const Descriptor& top, const Referrer& named_by, bool must_be_here);

  // For a cache that fetches layers only when they are asked for. It holds for the images that are
  // added from now on.
  void allow_absent_layers(std::function<bool(const Digest&)> may_be_absent) {
    may_be_absent_ = std::move(may_be_absent);
  }

 private:
  // Gives the blob's path, unless it may be absent and is.
  std::optional<StorePath> add_use(const Descriptor& entry, const char* role, std::size_t referrer,
                                   bool must_be_here);
  void add_layer(const Descriptor& entry, const char* role, std::size_t referrer);
  void add_manifest(const Descriptor& entry, std::size_t referrer, bool must_be_here, int depth);
  const std::optional<Manifest>& manifest_at(const StorePath& path, const std::string& model);

  Builder& builder_;
  std::function<StorePath(const Digest&)> path_of_;
  std::function<bool(const Digest&)> may_be_absent_;
  std::map<StorePath, std::optional<Manifest>> parsed_;
  std::map<StorePath, std::string> faults_;
  std::set<StorePath> visited_;  // By the image being added.
};

}  // namespace blobcheck::stores
