#include "stores/ollama/ollama.h"

#include <algorithm>

#include "base/text.h"
#include "stores/ollama/blob_folder.h"
#include "stores/ollama/places.h"
#include "stores/ollama/tag_reader.h"
#include "stores/ollama/uses.h"

namespace blobcheck::stores::ollama {
namespace {

bool has_entry(const std::string& folder, std::string_view name) {
  const std::string path = join_path(folder, name);
  return platform::is_folder(path) || platform::link_target(path).has_value();
}

// Other projects have a manifests/ too, so without blobs/ it must hold a model.
bool has_a_model(const std::string& folder) {
  Builder scratch(folder, {});
  const std::vector<Tag> tags = find_tags(scratch);
  return std::any_of(tags.begin(), tags.end(), [&](const Tag& tag) {
    const std::string path = scratch.path_to(tag.path);
    const auto bytes = platform::read_if_possible(path, kMaxManifestBytes);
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

void describe_owner(Inventory& inventory) {
  inventory.model_key = [](std::string_view name) { return ModelName::parse(name).key(); };
  inventory.reads_as_manifest = reads_as_manifest;
  inventory.linkable_folders = {"blobs", "manifests", "manifests-v2"};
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
  return {.name = "ollama",
          .signs = {"blobs", "manifests", "manifests-v2"},
          .is_root = is_store,
          .read = read_store,
          .own_folders = {"blobs", "manifests", "manifests-v2"},
          .usual_names = {"models", kHomePlace},
          .home_place = kHomePlace,
          .places = usual_places,
          .places_in_use = [] { return places_of_running_servers("/proc"); }};
}

}  // namespace blobcheck::stores::ollama
