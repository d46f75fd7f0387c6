#include "stores/model_runner/model_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stores/metadata.h"

namespace blobcheck::stores::model_runner {
namespace {

constexpr std::string_view kIndexName = "models.json";
constexpr std::size_t kShortIdDigits = 12;

struct IndexEntry {
  Digest id;  // Of its manifest.
  std::vector<std::string> names;
  std::vector<Digest> files;
};

void require_index_shape(bool has_shape) {
  if (!has_shape) {
    throw InvalidMetadata("it is not a JSON list of models with an id, tags and files");
  }
}

Digest digest_in(const formats::JsonValue& value) {
  require_index_shape(value.is_string());
  const auto digest = Digest::parse_blob_name(value.text);
  if (!digest) {
    throw not_a_digest(value.text);
  }
  return *digest;
}

// Go writes an empty list as null.
const std::vector<formats::JsonValue>& elements_of(const formats::JsonValue& list) {
  require_index_shape(list.is_null() || list.type == formats::JsonValue::Type::array);
  return list.children;
}

std::vector<IndexEntry> parse_index(std::string bytes) {
  const formats::JsonValue index = parse_metadata(std::move(bytes));
  if (!index.children.empty() && index.find("models") == nullptr) {
    throw InvalidMetadata(R"(it has no "models" key, so it lists no model)");
  }
  std::vector<IndexEntry> entries;
  for (const formats::JsonValue& model : elements_of(index["models"])) {
    IndexEntry entry{digest_in(model["id"])};
    for (const formats::JsonValue& tag : elements_of(model["tags"])) {
      require_index_shape(tag.is_string());
      entry.names.push_back(tag.text);
    }
    if (entry.names.empty()) {
      entry.names.push_back(entry.id.hex.substr(0, kShortIdDigits));
    }
    for (const formats::JsonValue& file : elements_of(model["files"])) {
      entry.files.push_back(digest_in(file));
    }
    entries.push_back(std::move(entry));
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
    builder.note(FindingKind::no_digest, referrer.path, unsupported_digest(entry.foreign_digest),
                 referrer.model);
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
  builder.inventory().shared_metadata.emplace_back(kIndexName);
  ManifestsById manifests;
  for (const IndexEntry& model : read_index(builder)) {
    if (auto manifest = add_indexed_model(builder, model)) {
      manifests.emplace(model.id.hex, std::move(*manifest));
    }
  }
  read_bundles(builder, manifests);
}

std::string model_key(std::string_view name) {
  if (const auto id = Digest::parse_blob_name(name)) {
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
