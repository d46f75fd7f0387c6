#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <memory>
#include "base/store_path.h"
#include "stores/builder.h"

// Files that are a model only together: those that an index or an ONNX file names, and the parts
// of a split GGUF.
namespace blobcheck::stores {

struct FileSet {
  StorePath name;  // What the model would be called if it were one file.
  std::optional<StorePath> index;
  std::vector<StorePath> present;  // Never empty.
  std::vector<StorePath> absent;
  // Of the external data of an ONNX file.
  std::map<StorePath, std::shared_ptr<const TensorLayout>> layouts;
};

// Files that are there, or that a record says should be, with their digests where those are known.
using KnownFiles = std::map<StorePath, std::optional<Digest>>;

// The sets of which some part is known. An index that cannot be used gets a finding for `model`.
std::vector<FileSet> find_sets(Builder& builder, const KnownFiles& files, const std::string& model);

// Whether it is the name of an index, an ONNX file, a part of a split GGUF or a raw piece.
bool may_define_set(std::string_view file_name);

// Tells the builder's undigested files which of them are the external data of these sets.
void describe_external_data(Builder& builder, const std::vector<FileSet>& sets);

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
