#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include <set>
#include "formats/json.h"
#include "stores/builder.h"

// One reader for each downloader. sidecars.cpp has their table.
namespace blobcheck::stores::files::sidecars {

// What a sidecar says of one file.
struct Published {
  Digest digest;
  std::optional<FileIdentity> as_downloaded;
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
  Digest digest;
};
// Throws InvalidMetadata.
std::vector<DownloadTask> parse_lm_studio_jobs(std::string_view bytes);

// For the readers. Both throw InvalidMetadata.

formats::JsonValue parse_sidecar(std::string_view bytes);
// Nothing for an empty text.
std::optional<Digest> sha256_in(std::string_view text);

}  // namespace blobcheck::stores::files::sidecars
