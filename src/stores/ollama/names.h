#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/store_path.h"
#include "domain/digest.h"

namespace blobcheck::stores::ollama {

constexpr std::string_view kDefaultHost = "registry.ollama.ai";
// How manifests-v2/ spells the same host.
constexpr std::string_view kNewDefaultHost = "ollama.com";

enum class NamePart : std::uint8_t { host, name_space, model, tag };

struct ModelName {
  std::string host{kDefaultHost};
  std::string name_space = "library";
  std::string model;
  std::string tag = "latest";

  // Fills in what the user left out.
  static ModelName parse(std::string_view typed);

  // As `ollama list` shows it.
  [[nodiscard]] std::string shown() const;
  // Equal for every spelling of one name.
  [[nodiscard]] std::string key() const;
};

bool is_valid(NamePart part, std::string_view text);

// For "sha256-<hex>", and the older "sha256:<hex>".
std::optional<Digest> digest_of_blob_name(std::string_view name);

// How manifests-v2/ spells the colon of a host. `copy` does so in manifests/ too, on a file system
// that has no colons, and Ollama does not know that.
constexpr std::string_view kEscapedColon = "%3A";
bool hides_from_ollama(const StorePath& tag);
std::string note_on_hidden_model(const std::string& model);

}  // namespace blobcheck::stores::ollama
