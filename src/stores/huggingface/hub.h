#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/inventory.h"
#include "hubs/huggingface_settings.h"
#include "stores/kind.h"

// The hub's names and addresses.
namespace blobcheck::stores::huggingface {

using hubs::huggingface::kRepoTypes;

struct Repo {
  StorePath directory;  // "models--org--name"
  std::string type;     // "model"
  std::string name;     // "org/name"
};

std::optional<Repo> repo_in_directory(const std::string& directory_name);
// Whether a cache has an entry of this name at its top.
bool belongs_to_cache(const std::string& name);

// 64 hex digits are a SHA-256, and 40 a Git blob's SHA-1. Any other ETag proves nothing.
std::optional<Digest> digest_of_etag(std::string_view etag);
bool is_commit(std::string_view text);

std::vector<std::string> download_command(const std::string& repo, const std::string& file,
                                          std::vector<std::string> options);

class Hub {
 public:
  // For the files of one revision in the cache at `root`: those whose names begin with a dash, or
  // else all the others.
  [[nodiscard]] Recovery recovery(const Repo& repo, const std::string& commit, bool has_dash,
                                  const Path& root) const;

 private:
  Origin site_ = hubs::huggingface::site();
};

// Where huggingface_hub, and the programs that share its layout, keep their files.

constexpr std::string_view kHomeLocation = ".cache/huggingface/hub";

std::vector<Location> usual_locations();

}  // namespace blobcheck::stores::huggingface
