#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "domain/digest.h"

namespace blobcheck::stores {

// An OCI manifest or index, or an entry of one. Ollama's are of the same shape, and there an entry
// of `manifests` may hold a whole manifest itself.
struct Descriptor {
  std::string media_type;
  std::optional<Digest> digest;
  std::string odd_spelling;    // The digest as written, if that is not "<algorithm>:<lower case>".
  std::string foreign_digest;  // In place of `digest`, for an algorithm that blobcheck lacks.
  std::optional<std::int64_t> size;
  std::string ref_name;   // The annotation org.opencontainers.image.ref.name.
  std::string file_path;  // The annotation org.cncf.model.filepath.
  std::string runner;
  bool may_be_elsewhere = false;  // It has `urls`, or its `data` inline.
  bool has_platform = false;

  std::vector<Descriptor> config;  // None or one.
  std::vector<Descriptor> layers;
  std::vector<Descriptor> manifests;
};

// An unknown key that differs in one character from a known one which its object lacks.
struct MisspeltKey {
  std::string found;
  std::string_view meant;
};

struct Manifest : Descriptor {
  bool has_trailing_bytes = false;
  bool has_layers_key = false;  // Even if it is null.
  std::optional<MisspeltKey> misspelt_key;
  std::set<std::string> layer_sources;  // The values of Ollama's `from`.
};

// What one flipped bit, or one wrong byte, makes of a text.
bool differ_in_one_byte(std::string_view a, std::string_view b);

// Reads it as Go's JSON decoder would, since that is what the applications use: keys match in any
// letter case, the last of two wins, unknown ones and nulls are ignored, and a known one of the
// wrong type is an error. Every layer, and the config if there is one, has a digest, if perhaps a
// foreign one. Throws InvalidMetadata.
Manifest parse_manifest(std::string bytes);

}  // namespace blobcheck::stores
