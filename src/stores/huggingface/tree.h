#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "stores/builder.h"

namespace blobcheck::stores::huggingface {

struct TreeEntry {
  std::optional<Digest> digest;  // Of the content: for a large file, not of its LFS pointer.
  std::string blob_id;
  std::optional<std::int64_t> size;
};

// Every file of one revision, downloaded or not, by its path.
using Tree = std::map<std::string, TreeEntry>;

// Nothing for a later format than this knows. Throws InvalidMetadata.
std::optional<Tree> parse_tree(std::string bytes);

// Nothing if there is no such file, or it got a finding.
std::optional<Tree> read_tree(Builder& builder, const std::string& path, const std::string& model);

}  // namespace blobcheck::stores::huggingface
