#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include <set>
#include "domain/provenance.h"
#include "formats/json.h"
#include "stores/builder.h"

// One reader for each downloader. sidecars.cpp has their table.
namespace blobcheck::stores::files::sidecars {

// What a sidecar says of one file.
struct Published {
  Digest digest;
  std::optional<FileIdentity> as_downloaded;
  std::optional<Provenance> provenance;
  std::string tensor_data_hash;  // As in PlainFile.
};

// The model file that a sidecar lies beside.
struct Subject {
  std::string name;
  std::uint64_t size = 0;
  bool shares_stem = false;  // With another model file, which the sidecar may be about.
};

// These give nothing if the sidecar has no publisher's digest for the file, and throw
// InvalidMetadata if it cannot be used.
std::optional<Published> read_civitai_helper(std::string_view bytes, const Subject& file);
std::optional<Published> read_lora_manager(std::string_view bytes, const Subject& file);
std::optional<Published> read_stability_matrix(std::string_view bytes, const Subject& file);
std::optional<Published> read_jan(std::string_view bytes, const Subject& file);

// These give what it says of the file's origin, with or without a digest, and throw likewise.
std::vector<Provenance> identify_by_civitai_helper(std::string_view bytes, const Subject& file);
std::vector<Provenance> identify_by_lora_manager(std::string_view bytes, const Subject& file);
std::vector<Provenance> identify_by_stability_matrix(std::string_view bytes, const Subject& file);

// For the records that lie in a directory above their files.
class Search {
 public:
  using Visit = std::function<void(const std::string& bytes)>;

  explicit Search(Builder& reader) : builder(reader) {}

  // A Failure of the reading, or of `visit`, becomes a notice.
  void read(const Path& sidecar, const Visit& visit);
  void offer(const StorePath& model, const Path& sidecar, const Published& published);

  struct Offer {
    Path sidecar;
    Published published;
    bool is_disputed = false;
  };

  Builder& builder;
  std::vector<StorePath> models;
  std::map<StorePath, Offer> offers;

 private:
  void note(const Path& sidecar, const std::string& message);

  std::set<std::string> noted_;
};

void search_lm_studio(Search& search);
void search_git_lfs(Search& search);

struct DownloadTask {
  std::string path;  // With "/" between its names.
  std::optional<Digest> digest;
  std::optional<Provenance> provenance;
};
// Where a home of LM Studio's has them.
Path lm_studio_jobs_in(const Path& home);
// Throws InvalidMetadata.
std::vector<DownloadTask> parse_lm_studio_jobs(std::string_view bytes);

// For the readers. Both throw InvalidMetadata.

formats::JsonValue parse_sidecar(std::string_view bytes);
// Nothing for an empty text.
std::optional<Digest> sha256_in(std::string_view text);

// Nothing without a version's id.
std::optional<Provenance> at_civitai(const formats::JsonValue& version_id,
                                     const formats::JsonValue& file_id);
// Empty unless Civitai's `hashes` have one that is long enough to tell files apart.
std::string tensor_data_hash_in(const formats::JsonValue& hashes);

}  // namespace blobcheck::stores::files::sidecars
