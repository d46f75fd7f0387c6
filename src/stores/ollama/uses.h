#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "stores/builder.h"
#include "stores/manifest.h"
#include "stores/ollama/layout.h"
#include "stores/ollama/provenance.h"
#include "stores/ollama/validity.h"

namespace blobcheck::stores::ollama {

// Adds the uses that one tag's manifest makes of blobs, through a manifest list if it is one.
class UseReader {
 public:
  UseReader(Builder& builder, const BlobDirectory& blobs, Provenance& provenance, const Tag& tag);

  // The tag holds these bytes. If they are no manifest, that is a finding.
  void read_bytes(std::string bytes);
  // The tag stands for this blob.
  void read_blob(const StorePath& path, const Digest& digest);
  // The tag needs this blob as its manifest, whatever the blob holds now.
  Blob& claim(const StorePath& path, const Digest& digest);

 private:
  struct Weights {
    StorePath path;
    Digest digest;
    StorePath manifest;  // The file that lists them.
  };

  void note_converted_weights();
  void read_document(std::string bytes, const StorePath& path);
  void add_manifest(const Descriptor& manifest, const StorePath& path);
  void add_children(const std::vector<Descriptor>& children, const StorePath& path);
  void add_child(const Descriptor& child, const StorePath& path);
  [[nodiscard]] bool is_here(const Descriptor& child,
                             const std::vector<Descriptor>& siblings) const;
  [[nodiscard]] bool is_listed(const Descriptor& entry) const;
  [[nodiscard]] bool is_of_removed_copy(const Descriptor& entry, const Descriptor& manifest) const;
  // Gives the path of the blob.
  StorePath add_use(const Descriptor& entry, std::string_view role, const StorePath& path);

  Builder& builder_;
  const BlobDirectory& blobs_;
  Provenance& provenance_;
  const Tag& tag_;
  const std::shared_ptr<Recovery> recovery_;
  std::size_t referrer_;
  std::set<StorePath> visited_;
  int depth_ = 0;
  std::string runner_;                      // Of the child that is being read.
  std::map<std::string, Weights> weights_;  // The first of each runner.
  std::size_t weights_count_ = 0;
};

// Reads the manifest behind each tag. Under manifests-v2/ that manifest is a blob, of which the tag
// is a symlink, a hard link or a copy.
void read_tags(Builder& builder, const BlobDirectory& blobs, const std::vector<Tag>& tags);

}  // namespace blobcheck::stores::ollama
