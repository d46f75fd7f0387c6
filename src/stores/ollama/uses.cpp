#include "stores/ollama/uses.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/shell.h"
#include "stores/metadata.h"

namespace blobcheck::stores::ollama {
namespace {

// Ollama keeps the letter case of a digest in the file's name.
StorePath blob_path(const Descriptor& entry, std::string_view prefix = "blobs/sha256-") {
  const std::string_view hex = entry.odd_spelling.empty()
                                   ? entry.digest->hex
                                   : std::string_view(entry.odd_spelling).substr(7);
  return StorePath(std::string(prefix).append(hex));
}

template <typename Visit>
void for_each_blob_of(const Descriptor& manifest, const Visit& visit) {
  std::for_each(manifest.config.begin(), manifest.config.end(), visit);
  std::for_each(manifest.layers.begin(), manifest.layers.end(), visit);
}

// None if the list is damaged, which the check of its blob reports.
std::vector<Descriptor> children_in(const Path& list) {
  try {
    std::string bytes = platform::read_if_possible(list, kMaxManifestBytes).value_or("");
    return as_ollama_reads_it(parse_manifest(std::move(bytes)), true).manifests;
  } catch (const InvalidMetadata&) {
    return {};
  }
}

// Ollama makes such a tag to keep the weights that it converted, and no registry has it.
bool only_keeps_a_copy(const ModelName& name) {
  return name.name_space == "library" && name.model == "llamacpp" &&
         Digest::from_hex(Algorithm::sha256, name.tag).has_value();
}

std::vector<std::string> command_to_create(const std::string& model, const std::string& weights) {
  if (kIsWindows) {
    return in_powershell(
        fmt::format("$f = [IO.Path]::GetTempFileName(); [IO.File]::WriteAllText($f, {}); ollama "
                    "create {} -f $f; Remove-Item -LiteralPath $f",
                    powershell_text("FROM " + weights), powershell_text(model)));
  }
  return {"sh",
          "-c",
          R"(f=$(mktemp) && echo "FROM $1" >"$f" && ollama create "$2" -f "$f" && rm "$f")",
          "sh",
          weights,
          model};
}

Step rescue_of(const Tag& tag, const Path& weights) {
  return {Step::Purpose::refetch, command_to_create(tag.model + "-saved", weights.string()),
          "Its weights are intact. With the server running, save them as a new model, which will "
          "have the weights' built-in template and default parameters:"};
}

Use::Need need_for(std::string_view role) {
  if (role == "license") {
    return Use::Need::none;
  }
  return role == "config" || role == "params" ? Use::Need::to_load : Use::Need::to_run;
}

Recovery recovery_for(const Tag& tag) {
  const ModelName& name = tag.name;
  if (only_keeps_a_copy(name)) {
    return {};
  }
  return {
      .origin = Origin{.protocol = Origin::Protocol::oci_registry,
                       .address = fmt::format("{}/{}/{}", name.host, name.name_space, name.model),
                       .tag = name.tag},
      .refetch = {{Step::Purpose::refetch,
                   {"ollama", "pull", tag.model},
                   "With Ollama running, pull the model again. This replaces it if you changed it, "
                   "or if its tag has moved upstream:"}}};
}

}  // namespace

UseReader::UseReader(Builder& builder, const BlobDirectory& blobs, Provenance& provenance,
                     const Tag& tag)
    : builder_(builder),
      blobs_(blobs),
      provenance_(provenance),
      tag_(tag),
      recovery_(std::make_shared<Recovery>(recovery_for(tag))),
      referrer_(
          builder.add_referrer({.model = tag.model, .path = tag.path, .recovery = recovery_})) {}

void UseReader::read_bytes(std::string bytes) {
  provenance_.add_tag(tag_, bytes, recovery_);
  read_document(std::move(bytes), tag_.path);
  note_converted_weights();
  if (weights_count_ == 1) {
    recovery_->rescue = rescue_of(tag_, builder_.path_to(weights_.begin()->second.path));
  }
}

// A first load may rewrite weights unchecked, which gives their damage a valid digest.
void UseReader::note_converted_weights() {
  const auto source = weights_.find("ggml");
  const auto copy = weights_.find("llamacpp");
  if (source == weights_.end() || copy == weights_.end() ||
      source->second.digest == copy->second.digest) {
    return;
  }
  // Ollama picks the copy for as long as its manifest blob exists, and the model fails without its
  // weights.
  std::string files = builder_.path_to(copy->second.path).string();
  if (copy->second.manifest != tag_.path) {
    files =
        fmt::format("both {} and its manifest {}", files, builder_.path_to(copy->second.manifest));
  }
  auto& consequences = builder_.inventory().advice.consequences;
  consequences[source->second.digest.hex] = fmt::format(
      "Ollama loads {} from a converted copy of the corrupt weights, which may have the same "
      "damage under a valid digest. Once the weights are repaired, stop Ollama and move {} out of "
      "the store; the next load converts them again.",
      tag_.model, files);
  consequences[copy->second.digest.hex] = fmt::format(
      "The corrupt weights of {} are a copy that Ollama converted, so no registry has them. If "
      "they cannot be repaired and {} is intact, stop Ollama and move {} out of the store; the "
      "next load converts that file again.",
      tag_.model, builder_.path_to(source->second.path), files);
}

Blob& UseReader::claim(const StorePath& path, const Digest& digest) {
  Blob& blob = builder_.blob(path, digest);
  blob.is_manifest = true;
  blob.uses.push_back({referrer_, "manifest"});
  return blob;
}

void UseReader::read_blob(const StorePath& path, const Digest& digest) {
  claim(path, digest);
  if (auto bytes = builder_.read_manifest_blob(path, tag_.model)) {
    read_bytes(std::move(*bytes));
  }
}

void UseReader::read_document(std::string bytes, const StorePath& path) {
  try {
    if (depth_ > kMaxJsonDepth) {
      throw InvalidMetadata(
          fmt::format("its lists are nested deeper than the limit of {} levels", kMaxJsonDepth));
    }
    const Manifest manifest = as_ollama_reads_it(parse_manifest(std::move(bytes)), tag_.is_v2);
    if (manifest.has_trailing_bytes) {
      builder_.note(FindingKind::manifest_quirk, path,
                    "there are extra bytes after its JSON object: Ollama ignores them here, but "
                    "its newer readers do not",
                    tag_.model);
    }
    provenance_.add_sources(tag_, manifest.layer_sources);
    ++depth_;
    add_manifest(manifest, path);
    --depth_;
  } catch (const InvalidMetadata& error) {
    builder_.note_invalid(path, error.message(), tag_.model);
  }
}

void UseReader::add_manifest(const Descriptor& manifest, const StorePath& path) {
  for (const Descriptor& config : manifest.config) {
    if (!is_of_removed_copy(config, manifest)) {
      add_use(config, "config", path);
    }
  }
  for (const Descriptor& layer : manifest.layers) {
    if (is_of_removed_copy(layer, manifest)) {
      continue;
    }
    const std::string_view role = role_of(layer);
    const StorePath blob = add_use(layer, role, path);
    if (role == "model") {
      ++weights_count_;
      if (!weights_.contains(runner_)) {
        weights_.emplace(runner_, Weights{blob, *layer.digest, path});
      }
    }
  }
  add_children(manifest.manifests, path);
}

// A list has one child for each runner, and a machine need only have the one that it runs.
void UseReader::add_children(const std::vector<Descriptor>& children, const StorePath& path) {
  bool has_one = children.empty();
  for (const Descriptor& child : children) {
    if (is_here(child, children)) {
      has_one = true;
      add_child(child, path);
    }
  }
  if (!has_one) {
    const auto portable =
        std::find_if(children.begin(), children.end(),
                     [](const Descriptor& child) { return child.runner != "mlx"; });
    add_child(portable == children.end() ? children.front() : *portable, path);
  }
}

bool UseReader::is_listed(const Descriptor& entry) const {
  const Blob* const blob = builder_.find_blob(blob_path(entry));
  return (blob != nullptr && blob < builder_.inventory().blobs.data() + blobs_.count) ||
         builder_.exists_outside_parts(blob_path(entry));
}

// Once the manifest blob of a converted copy is gone, Ollama converts the source again. The copy's
// own tag and the model's old-style manifest still list the copy's files, only to keep them.
bool UseReader::is_of_removed_copy(const Descriptor& entry, const Descriptor& manifest) const {
  if (only_keeps_a_copy(tag_.name)) {
    return !is_listed(entry) &&
           !is_listed({.digest = Digest::from_hex(Algorithm::sha256, tag_.name.tag)});
  }
  if (role_of(entry) != "manifest" || is_listed(entry)) {
    return false;
  }
  return std::ranges::any_of(manifest.layers, [&](const Descriptor& layer) {
    if (layer.media_type != kListType) {
      return false;
    }
    const std::vector<Descriptor> children = children_in(builder_.path_to(blob_path(layer)));
    const auto source = std::ranges::find(children, "ggml", &Descriptor::runner);
    const auto copy = std::ranges::find(children, "llamacpp", &Descriptor::runner);
    return source != children.end() && copy != children.end() && copy->digest == entry.digest &&
           is_here(*source, children);
  });
}

bool UseReader::is_here(const Descriptor& child, const std::vector<Descriptor>& siblings) const {
  if (child.config.empty() && child.layers.empty()) {
    return is_listed(child);
  }
  // An inline child is here if any blob is that no sibling shares.
  std::set<std::string_view> shared;
  for (const Descriptor& sibling :
       std::span(siblings).first(std::min<std::size_t>(siblings.size(), 16))) {
    if (&sibling != &child) {
      for_each_blob_of(sibling, [&](const Descriptor& entry) { shared.insert(entry.digest->hex); });
    }
  }
  bool has_own_blob = false;
  for_each_blob_of(child, [&](const Descriptor& entry) {
    has_own_blob = has_own_blob || (!shared.contains(entry.digest->hex) && is_listed(entry));
  });
  return has_own_blob;
}

void UseReader::add_child(const Descriptor& child, const StorePath& path) {
  runner_ = child.runner;
  if (!child.config.empty() || !child.layers.empty()) {
    add_manifest(child, path);
    return;
  }
  const StorePath child_path = add_use(child, "manifest", path);
  if (visited_.insert(child_path).second) {
    if (auto bytes = builder_.read_manifest_blob(child_path, tag_.model)) {
      read_document(std::move(*bytes), child_path);
    }
  }
}

StorePath UseReader::add_use(const Descriptor& entry, std::string_view role,
                             const StorePath& path) {
  builder_.stop_if_overdue();
  const bool keeps_blob = !entry.odd_spelling.starts_with("sha256-");
  if (!keeps_blob) {
    builder_.note(FindingKind::manifest_quirk, path,
                  fmt::format("it spells a digest {}: Ollama loads that blob, but deletes it as "
                              "unused when it starts. Write sha256: instead of sha256-",
                              entry.odd_spelling),
                  tag_.model);
  }
  const Use::Need need = need_for(role);
  const Use use{referrer_, std::string(role), entry.size, keeps_blob, need};
  const auto add_to = [&](Blob& blob) {
    blob.uses.push_back(use);
    if (use.role == "model") {
      blob.format = ModelFormat::any;
    }
  };
  const StorePath usual_path = blob_path(entry);
  // The server gives a blob with the old spelling the usual name when it starts.
  if (Blob* const old =
          blobs_.has_old_names ? builder_.find_blob(blob_path(entry, "blobs/sha256:")) : nullptr) {
    add_to(*old);
    if (builder_.find_blob(usual_path) == nullptr) {
      return old->path;
    }
  }
  Blob& blob = builder_.blob(usual_path, *entry.digest);
  add_to(blob);
  return blob.path;
}

}  // namespace blobcheck::stores::ollama
