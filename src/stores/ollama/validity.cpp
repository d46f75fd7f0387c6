#include "stores/ollama/validity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "stores/metadata.h"

namespace blobcheck::stores::ollama {
namespace {

void require_sha256(const Descriptor& entry) {
  if (entry.digest ? entry.digest->algorithm != Algorithm::sha256 : !entry.foreign_digest.empty()) {
    throw InvalidMetadata(fmt::format("{} is not a SHA-256 digest",
                                      entry.digest ? entry.digest->text() : entry.foreign_digest));
  }
  for (const auto* const entries : {&entry.config, &entry.layers, &entry.manifests}) {
    std::ranges::for_each(*entries, require_sha256);
  }
}

// Ollama reads such a manifest without an error, and then prunes what it no longer references.
void require_intact_keys(const Manifest& manifest) {
  if (const auto& key = manifest.misspelt_key) {
    throw InvalidMetadata(
        fmt::format(R"(it has the key "{}" in place of "{}", so Ollama ignores that value)",
                    key->found, key->meant));
  }
  if (manifest.manifests.empty() && !manifest.has_layers_key) {
    throw InvalidMetadata(
        R"(it has no "layers" key, so Ollama's next start deletes the model's weights)");
  }
}

// Ollama skips a layer of an unknown type. A new type is no fault, but a misspelt one is.
void require_intact_type(const Descriptor& layer) {
  static constexpr auto kTypes = std::to_array<std::string_view>(
      {"application/vnd.ollama.image.tensor", "application/vnd.ollama.image.model",
       "application/vnd.ollama.image.template", "application/vnd.ollama.image.params",
       "application/vnd.ollama.image.license", "application/vnd.ollama.image.system",
       "application/vnd.ollama.image.messages", "application/vnd.ollama.image.adapter",
       "application/vnd.ollama.image.projector", "application/vnd.ollama.image.prompt",
       "application/vnd.ollama.image.draft", "application/vnd.ollama.image.json"});
  for (const std::string_view type : kTypes) {
    if (layer.media_type == type) {
      return;
    }
    if (differ_in_one_byte(layer.media_type, type)) {
      throw InvalidMetadata(fmt::format(
          "a layer has the type {} in place of {}, so Ollama ignores it", layer.media_type, type));
    }
  }
}

}  // namespace

std::string_view role_of(const Descriptor& layer) {
  if (layer.media_type.find(".manifest.") != std::string::npos) {
    return "manifest";  // An old-style manifest lists the manifest blobs among its layers.
  }
  const auto last_mark = std::find_if(layer.media_type.rbegin(), layer.media_type.rend(),
                                      [](char letter) { return letter == '.' || letter == '/'; });
  return {last_mark.base(), layer.media_type.end()};
}

Manifest as_ollama_reads_it(Manifest manifest, bool is_v2) {
  if (manifest.media_type != kListType && !(manifest.config.empty() && manifest.layers.empty())) {
    manifest.manifests.clear();
  }
  if (manifest.config.empty() && manifest.layers.empty() && manifest.manifests.empty()) {
    throw InvalidMetadata("it references no blob at all");
  }
  require_sha256(manifest);
  require_intact_keys(manifest);
  std::ranges::for_each(manifest.layers, require_intact_type);
  const bool has_tensors =
      std::any_of(manifest.layers.begin(), manifest.layers.end(),
                  [](const Descriptor& layer) { return role_of(layer) == "tensor"; });
  if (manifest.has_trailing_bytes && (is_v2 || has_tensors)) {
    throw InvalidMetadata(kTrailingBytes);
  }
  return manifest;
}

bool reads_as_manifest(std::string_view bytes) {
  try {
    as_ollama_reads_it(parse_manifest(std::string(bytes)), true);
    return true;
  } catch (const InvalidMetadata&) {
    return false;
  }
}

}  // namespace blobcheck::stores::ollama
