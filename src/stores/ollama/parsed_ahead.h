#pragma once

#include <functional>
#include <map>
#include <string>

#include "stores/builder.h"
#include "stores/manifest.h"

namespace blobcheck::stores::ollama {

// Manifests that another thread parsed while the blobs were listed. Each tag is still read in its
// turn, and gets one of these only for the very same bytes, so they change nothing but the time.
class ParsedAhead {
 public:
  // Calls `list_blobs`, and parses meanwhile if there are many.
  ParsedAhead(const Builder& builder, const std::function<void()>& list_blobs);

  // As `parse_manifest`.
  Manifest parse(std::string bytes);

 private:
  std::map<std::string, Manifest> manifests_;  // By the SHA-256 of their bytes.
};

}  // namespace blobcheck::stores::ollama
