#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/messages/models.h"
#include "stores/builder.h"

// Files that are a model only together: those that an index names, and the parts of a split GGUF.
namespace blobcheck::stores {

struct FileSet {
  StorePath name;  // What the model would be called if it were one file.
  std::optional<StorePath> index;
  std::vector<StorePath> present;  // Never empty.
  std::vector<StorePath> absent;

  // For a finding about an absent part.
  [[nodiscard]] std::string called_for_by() const { return index.value_or(present.front()).name(); }
};

// Files that are there, or that a record says should be, with their digests where those are known.
using KnownFiles = std::map<StorePath, std::optional<Digest>>;

// The sets of which some part is known. An index that cannot be used gets a finding for `model`.
std::vector<FileSet> find_sets(Builder& builder, const KnownFiles& files, const std::string& model);

void mark_as_absent_part(UndigestedFile& file, const FileSet& set,
                         about_models::PartIsAbsent::State state);

// Whether a browser or a downloader gives this name to a file that it is still writing.
bool is_partial_download(std::string_view file_name);
// Whether the file was written to in the last minute.
bool is_being_written(const Path& path);

}  // namespace blobcheck::stores
