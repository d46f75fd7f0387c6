#include "stores/model_runner/model_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "domain/messages/stores.h"
#include "stores/json_text.h"
#include "stores/model_runner/bundles.h"

namespace blobcheck::stores::model_runner {
namespace {

constexpr std::string_view kIndexName = "models.json";
constexpr std::size_t kShortIdDigits = 12;

struct IndexEntry {
  Digest id;  // Of its manifest.
  std::vector<std::string> names;
  std::vector<Digest> files;
};

Digest digest_in(const std::string& text) {
  const auto digest = Digest::parse(text);
  if (!digest) {
    throw InvalidMetadata(about_stores::NotADigest{text});
  }
  return *digest;
}

// Go writes an empty list as null.
nlohmann::json::array_t list_in(const nlohmann::json& object, const char* key) {
  const nlohmann::json value = object.value(key, nlohmann::json());
  return value.is_null() ? nlohmann::json::array_t() : value.get<nlohmann::json::array_t>();
}

std::vector<IndexEntry> parse_index(std::string bytes) {
  const JsonText text = first_json_object(std::move(bytes));
  if (text.has_trailing_bytes) {
    throw InvalidMetadata(about_stores::Plain::bytes_after_object);
  }
  std::vector<IndexEntry> entries;
  try {
    const auto index = nlohmann::json::parse(text.object);
    if (!index.empty() && !index.contains("models")) {
      throw InvalidMetadata(R"(it has no "models" key, so it lists no model)");
    }
    for (const nlohmann::json& model : list_in(index, "models")) {
      IndexEntry entry{digest_in(model.at("id").get<std::string>())};
      for (const nlohmann::json& tag : list_in(model, "tags")) {
        entry.names.push_back(tag.get<std::string>());
      }
      if (entry.names.empty()) {
        entry.names.push_back(entry.id.hex.substr(0, kShortIdDigits));
      }
      for (const nlohmann::json& file : list_in(model, "files")) {
        entry.files.push_back(digest_in(file.get<std::string>()));
      }
      entries.push_back(std::move(entry));
    }
  } catch (const nlohmann::json::exception&) {
    throw InvalidMetadata("it is not a JSON list of models with an id, tags and files");
  }
  return entries;
}

std::vector<IndexEntry> read_index(Builder& builder) {
  const StorePath path(kIndexName);
  try {
    if (auto bytes = builder.read_metadata(path, {})) {
      return parse_index(std::move(*bytes));
    }
    builder.leave_uses_unknown();
  } catch (const InvalidMetadata& fault) {
    builder.note_invalid(path, fault.message(), {});
  }
  return {};
}

StorePath path_in(const char* directory, const Digest& digest) {
  return StorePath(std::string_view(directory)) / name_of(digest.algorithm) / digest.hex;
}

std::string role_of_layer(std::string_view type) {
  const auto has = [&](std::string_view part) { return type.find(part) != std::string_view::npos; };
  if (has(".gguf") || has(".safetensors") || has(".dduf") || has(".model.weight.v")) {
    return "model";
  }
  for (const char* const role : {"license", "template", "mmproj"}) {
    if (has(role)) {
      return role;
    }
  }
  return "layer";
}

void add_use_by(Builder& builder, const std::vector<std::size_t>& referrers,
                const Descriptor& entry, const std::string& role) {
  builder.stop_if_overdue();
  if (!entry.digest) {
    const Referrer& referrer = builder.inventory().referrers[referrers.front()];
    builder.note(FindingKind::no_digest, referrer.path,
                 about_stores::UnknownAlgorithm{entry.foreign_digest}, referrer.model);
    return;
  }
  Blob& blob = builder.blob(path_in(role == "manifest" ? "manifests" : "blobs", *entry.digest),
                            *entry.digest);
  for (const std::size_t referrer : referrers) {
    blob.uses.push_back({.referrer = referrer,
                         .role = role,
                         .declared_size = entry.size,
                         .need = role == "license" ? Use::Need::none : Use::Need::to_run});
  }
  if (role == "model") {
    blob.format = ModelFormat::any;
  }
}

// Nothing if its manifest cannot be used.
std::optional<Manifest> add_indexed_model(Builder& builder, const IndexEntry& model) {
  const StorePath path = path_in("manifests", model.id);
  std::vector<std::size_t> referrers;
  for (const std::string& name : model.names) {
    builder.add_model(name);
    referrers.push_back(builder.add_referrer({.model = name, .path = path}));
  }
  add_use_by(builder, referrers, {.digest = model.id}, "manifest");
  std::optional<Manifest> manifest;
  try {
    if (auto bytes = builder.read_manifest_blob(path, model.names.front())) {
      manifest = parse_manifest(std::move(*bytes));
    }
  } catch (const InvalidMetadata& fault) {
    for (const std::string& name : model.names) {
      builder.note_invalid(path, fault.message(), name);
    }
  }
  if (!manifest) {
    // The index repeats the digests, without their roles and sizes.
    for (const Digest& file : model.files) {
      add_use_by(builder, referrers, {.digest = file}, "layer");
    }
    return std::nullopt;
  }
  for (const Descriptor& config : manifest->config) {
    add_use_by(builder, referrers, config, "config");
  }
  for (const Descriptor& layer : manifest->layers) {
    add_use_by(builder, referrers, layer, role_of_layer(layer.media_type));
  }
  return manifest;
}

}  // namespace

void read_models(Builder& builder) {
  Inventory& inventory = builder.inventory();
  inventory.shared_metadata.emplace_back(kIndexName);
  inventory.advice.bad_manifest =
      "A corrupt models.json can be restored only from what `blobcheck protect` kept, or from a "
      "copy of the store that you name with `blobcheck repair --from`.";
  inventory.advice.after_repair =
      "After a repair, run `docker model unload --all`: a loaded model keeps the corrupt bytes.";
  ManifestsById manifests;
  for (const IndexEntry& model : read_index(builder)) {
    if (auto manifest = add_indexed_model(builder, model)) {
      manifests.emplace(model.id.hex, std::move(*manifest));
    }
  }
  read_bundles(builder, manifests);
}

std::string model_key(std::string_view name) {
  if (const auto id = Digest::parse(name)) {
    return id->hex.substr(0, kShortIdDigits);
  }
  if (name.size() >= kShortIdDigits &&
      name.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
    return std::string(name.substr(0, kShortIdDigits));
  }
  const std::size_t colon = name.find(':', name.rfind('/') + 1);
  std::string repository = lower_case(name.substr(0, colon));
  for (const auto& [host, usual] : {std::pair<std::string_view, std::string_view>("docker.io/", ""),
                                    {"index.docker.io/", ""},
                                    {"hf.co/", "huggingface.co/"}}) {
    if (repository.starts_with(host)) {
      repository.replace(0, host.size(), usual);
    }
  }
  return fmt::format("{}{}{}", repository.find('/') == std::string::npos ? "ai/" : "", repository,
                     colon == std::string_view::npos ? ":latest" : name.substr(colon));
}

}  // namespace blobcheck::stores::model_runner
