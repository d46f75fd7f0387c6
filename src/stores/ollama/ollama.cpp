#include "stores/ollama/ollama.h"

#include <algorithm>

#include "base/text.h"
#include "stores/ollama/blob_folder.h"
#include "stores/ollama/desktop_app.h"
#include "stores/ollama/places.h"
#include "stores/ollama/service.h"
#include "stores/ollama/tag_reader.h"
#include "stores/ollama/uses.h"

namespace blobcheck::stores::ollama {
namespace {

bool has_entry(const Path& folder, const char* name) {
  const Path path = folder / name;
  return platform::is_folder(path) || platform::link_target(path).has_value();
}

// Other projects have a manifests/ too, so without blobs/ it must hold a model.
bool has_a_model(const Path& folder, const StopCondition& stop) {
  Builder scratch(folder, stop);
  const std::vector<Tag> tags = find_tags(scratch);
  return std::any_of(tags.begin(), tags.end(), [&](const Tag& tag) {
    scratch.stop_if_overdue();
    const Path path = scratch.path_to(tag.path);
    const auto bytes = platform::read_if_possible(path, kMaxManifestBytes);
    return bytes ? reads_as_manifest(*bytes) : tag.is_v2;
  });
}

// What a server leaves that has started and never pulled.
bool has_only_empty_blobs(const Path& folder, const StopCondition& stop) {
  Builder scratch(folder, stop);
  return has_entry(folder, "blobs") && scratch.list({}).size() == 1 &&
         scratch.list("blobs").empty() && scratch.inventory().findings.empty();
}

bool is_store(const Path& folder, const StopCondition& stop) {
  if (has_entry(folder, "manifests") || has_entry(folder, "manifests-v2")) {
    return has_entry(folder, "blobs") || has_a_model(folder, stop);
  }
  return has_only_empty_blobs(folder, stop);
}

void describe_owner(Inventory& inventory) {
  inventory.linkable_folders = {"blobs", "manifests", "manifests-v2"};
  inventory.is_swept = true;
  inventory.header_cache = "metadata";
  inventory.lost_blob_help = Verbatim{
      "If you made the model with `ollama create` or `ollama cp` and still have its sources, run "
      "blobcheck with --quarantine and repeat that command. If its tag has moved upstream, `ollama "
      "pull` fetches the new model in its place."};
  inventory.quarantine_warning = Verbatim{
      "A model is down while one of its blobs is in quarantine. `ollama run` then pulls it "
      "unasked, which replaces it if its tag has moved upstream."};
  inventory.misnamed_warning = Verbatim{", which Ollama will delete when it next starts"};
  inventory.bad_manifest_help = Verbatim{
      "A manifest that cannot be read comes back from what `blobcheck protect` kept, or from a "
      "store "
      "that you name with `blobcheck repair --from`. Else have Ollama write it again as below. Do "
      "not remove it: Ollama would then delete the model's "
      "sound blobs."};
  inventory.after_repair = Verbatim{
      "After a repair, restart the Ollama server: it keeps what it loaded from the damaged bytes."};
}

Inventory read_store(const Path& root, const Reading& reading) {
  Builder builder(root, "ollama", reading);
  describe_owner(builder.inventory());
  const BlobFolder blobs = read_blob_folder(builder);
  const std::vector<Tag> tags = find_tags(builder);
  if (blobs.is_here) {
    read_tags(builder, blobs, tags);
  }
  if (blobs.fault) {
    // The listing decides which children of a list are here, so no model is known in full.
    std::vector<std::string>& affected = builder.finding(*blobs.fault).models;
    std::ranges::transform(builder.inventory().models, std::back_inserter(affected), &Model::name);
    sort_unique(affected);
  }
  return std::move(builder).finish(true);
}

}  // namespace

StoreKind kind() {
  StoreKind ollama{
      .name = "ollama",
      .signs = {"blobs", "manifests", "manifests-v2"},
      .is_root = is_store,
      .read = read_store,
      .rules = {.model_key = [](std::string_view name) { return ModelName::parse(name).key(); },
                .reads_as_manifest = reads_as_manifest},
      .own_folders = {"blobs", "manifests", "manifests-v2"},
      .usual_names = {"models", StorePath(kHomePlace)},
      .home_place = StorePath(kHomePlace),
      .places = usual_places};
  if (kIsLinux) {
    ollama.places_in_system_settings = places_of_system_service;
    ollama.places_in_user_settings = places_of_user_service;
    ollama.setting_of_service = [] { return setting_of_service(system_unit_folders()); };
    ollama.places_in_use = [](const StopCondition& stop) {
      return places_of_running_servers("/proc", stop);
    };
  } else {
    ollama.places_in_user_settings = places_of_desktop_app;
    ollama.user_setting_in_force = "the Ollama app's Model location";
  }
  return ollama;
}

}  // namespace blobcheck::stores::ollama
