#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stores/builder.h"

// Paths with wildcards, part by part. A part is a plain name; or ends in "*" for any name that
// starts so; or ends in "#" for the same, with the rest of the name being digits of the digest; or
// is "**" for any number of directories; or is ".." for the directory above.
namespace blobcheck::stores {

struct BlobPattern {
  std::string_view path;
  // Nothing if blobcheck does not have it; such files are reported as not checked.
  std::optional<Algorithm> algorithm;
  bool is_manifest = false;
};

// Adds the files that match as blobs, and a notice for the other entries of the directories that
// hold digest-named ones.
void add_blobs(Builder& builder, const std::vector<BlobPattern>& patterns);

// Whether anything below `root` matches.
bool has_match(const Path& root, std::string_view pattern, const StopCondition& stop);

}  // namespace blobcheck::stores
