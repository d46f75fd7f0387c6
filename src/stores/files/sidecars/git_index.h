#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "domain/digest.h"

// Git's index, in versions 2 to 4, as gitformat-index(5) describes it.
namespace blobcheck::stores::files::sidecars {

struct IndexEntry {
  std::string path;  // From the top of the work tree.
  Digest blob_id;
  std::int64_t mtime_ns = 0;  // Of the file in the work tree, when Git last found it unchanged.
};

// Visits the regular files, less those with a merge conflict. Throws InvalidMetadata.
void parse_git_index(std::string_view bytes, const std::function<void(const IndexEntry&)>& visit);

}  // namespace blobcheck::stores::files::sidecars
