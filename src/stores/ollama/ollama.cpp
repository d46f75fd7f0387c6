#include "stores/ollama/ollama.h"

#include <algorithm>

#include "io/process.h"
#include "model/text.h"
#include "stores/ollama/blob_folder.h"
#include "stores/ollama/tag_reader.h"
#include "stores/ollama/uses.h"

namespace blobcheck::stores::ollama {
namespace {

bool has_entry(const std::string& folder, std::string_view name) {
  const std::string path = join_path(folder, name);
  return io::is_folder(path) || io::link_target(path).has_value();
}

// Other projects have a manifests/ too, so without blobs/ it must hold a model.
bool has_a_model(const std::string& folder) {
  Builder scratch(folder, {});
  const std::vector<Tag> tags = find_tags(scratch);
  return std::any_of(tags.begin(), tags.end(), [&](const Tag& tag) {
    const std::string path = scratch.path_to(tag.path);
    const auto bytes = io::read_if_possible(path, kMaxManifestBytes);
    return bytes ? reads_as_manifest(*bytes) : tag.is_v2;
  });
}

// What a server leaves that has started and never pulled.
bool has_only_empty_blobs(const std::string& folder) {
  Builder scratch(folder, {});
  return has_entry(folder, "blobs") && scratch.list("").size() == 1 &&
         scratch.list("blobs").empty() && scratch.inventory().findings.empty();
}

bool is_store(const std::string& folder) {
  if (has_entry(folder, "manifests") || has_entry(folder, "manifests-v2")) {
    return has_entry(folder, "blobs") || has_a_model(folder);
  }
  return has_only_empty_blobs(folder);
}

std::optional<std::string> locate_store(const std::string& folder) {
  for (const char* const inner : {"", "models", ".ollama/models"}) {
    if (std::string root = join_path(folder, inner); is_store(root)) {
      return root;
    }
  }
  return std::nullopt;
}

std::vector<std::string> usual_places() {
  if (const auto chosen = io::environment("OLLAMA_MODELS")) {
    return {*chosen};
  }
  std::vector<std::string> places{"/usr/share/ollama/.ollama/models",
                                  "/var/snap/ollama/common/models"};
  if (const auto home = io::home_folder()) {
    places.insert(places.begin(), join_path(*home, ".ollama/models"));
  }
  return places;
}

void describe_owner(Inventory& inventory) {
  inventory.model_key = [](std::string_view name) { return ModelName::parse(name).key(); };
  inventory.reads_as_manifest = reads_as_manifest;
  inventory.annexes = {"blobs", "manifests", "manifests-v2"};
  inventory.quarantine_warning =
      "A model is down while one of its blobs is in quarantine. `ollama run` then pulls it "
      "unasked, which replaces it if its tag has moved upstream.";
  inventory.misnamed_warning = ", which Ollama will delete when it next starts";
  inventory.bad_manifest_help =
      "A bad manifest has no digest to be repaired by. Put back a copy from a backup, or have "
      "Ollama write it again as below. Do not remove it: Ollama would then delete the model's "
      "sound "
      "blobs.";
  inventory.after_repair =
      "After a repair, restart the Ollama server: it keeps what it loaded from the damaged bytes.";
}

Inventory read_store(const std::string& root) {
  Builder builder(root, "ollama");
  describe_owner(builder.inventory());
  const bool blobs_are_here = read_blob_folder(builder);
  const bool blobs_were_listed =
      builder.inventory().findings.empty() ||
      builder.inventory().findings.front().kind != FindingKind::unreadable;
  const std::vector<Tag> tags = find_tags(builder);
  if (blobs_are_here) {
    read_tags(builder, tags);
  }
  if (!blobs_were_listed) {
    // The listing decides which children of a list are here, so no model is known in full.
    for (const Model& model : builder.inventory().models) {
      builder.inventory().findings.front().models.push_back(model.name);
    }
    sort_unique(builder.inventory().findings.front().models);
  }
  return std::move(builder).finish(true);
}

}  // namespace

StoreKind kind() {
  return {"ollama", locate_store, read_store, usual_places};
}

}  // namespace blobcheck::stores::ollama
