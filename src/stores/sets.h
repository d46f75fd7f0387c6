#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/store_path.h"
#include "stores/builder.h"

// Files that are a model only together: those that an index names, and the parts of a split GGUF.
namespace blobcheck::stores {

struct FileSet {
  StorePath name;  // What the model would be called if it were one file.
  std::optional<StorePath> index;
  std::vector<StorePath> present;  // Never empty.
  std::vector<StorePath> absent;
};

// Files that are there, or that a record says should be, with their digests where those are known.
using KnownFiles = std::map<StorePath, std::optional<Digest>>;

// The sets of which some part is known. An index that cannot be used gets a finding for `model`.
std::vector<FileSet> find_sets(Builder& builder, const KnownFiles& files, const std::string& model);

// Whether it is the name of an index, or of a part of a split GGUF.
bool may_define_set(std::string_view file_name);

enum class AbsentPart : std::uint8_t { missing, may_be_arriving, never_published };
void mark_as_absent_part(UndigestedFile& file, const FileSet& set, AbsentPart state);

// The `*.index.json` that says which file holds each tensor of a model.

// "model.safetensors" for "model.safetensors.index.json", and "model.safetensors.fp16" for
// "model.safetensors.index.fp16.json". Nothing if it is no index's name.
std::optional<std::string> model_indexed_by(std::string_view file_name);

// Whether the name says that it is an index of weights. Other programs have indexes too.
bool promises_weight_index(std::string_view file_name);

// The files, relative to the index's directory, sorted and each once. Throws InvalidMetadata.
std::vector<StorePath> parse_weight_index(std::string bytes);

}  // namespace blobcheck::stores
