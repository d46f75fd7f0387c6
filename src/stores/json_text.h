#pragma once

#include <string>
#include "stores/invalid_metadata.h"

namespace blobcheck::stores {

constexpr int kMaxJsonDepth = 100;

struct JsonText {
  std::string object;  // Safe to give to a strict, recursive parser.
  bool has_trailing_bytes = false;
};

// Cuts out the object with which `bytes` start. Like Go's decoder, it lets strings hold bytes that
// are not UTF-8 and half a surrogate pair; those are replaced. Throws InvalidMetadata, with the
// cause for what editors and power cuts do to a file, and for nesting past the limit.
JsonText first_json_object(std::string bytes);

}  // namespace blobcheck::stores
