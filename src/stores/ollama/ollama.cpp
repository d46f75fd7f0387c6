#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stores/kind.h"
#include "stores/ollama/layout.h"
#include "stores/ollama/locations.h"
#include "stores/ollama/uses.h"

namespace blobcheck::stores::ollama {
namespace {

bool has_entry(const Path& directory, const char* name) {
  const Path path = directory / name;
  return platform::is_directory(path) || platform::link_target(path).has_value();
}

// Other projects have a manifests/ too, so without blobs/ it must hold a model.
bool has_a_model(const Path& directory, const StopCondition& stop) {
  Builder scratch(directory, stop);
  const std::vector<Tag> tags = find_tags(scratch);
  return std::any_of(tags.begin(), tags.end(), [&](const Tag& tag) {
    scratch.stop_if_overdue();
    const Path path = scratch.path_to(tag.path);
    const auto bytes = platform::read_if_possible(path, kMaxManifestBytes);
    return bytes ? reads_as_manifest(*bytes) : tag.is_v2;
  });
}

// What a server leaves that has started and never pulled, or a copy that left out the manifests.
bool has_only_blobs(const Path& directory, const StopCondition& stop) {
  if (!has_entry(directory, "blobs")) {
    return false;
  }
  Builder scratch(directory, stop);
  const std::vector<platform::Entry> entries = scratch.list({});
  if (!std::ranges::all_of(entries, [](const platform::Entry& entry) {
        return entry.name == "blobs" || entry.name == "metadata" || entry.name.starts_with('.');
      })) {
    return false;
  }
  const std::vector<platform::Entry> blobs = scratch.list("blobs");
  if (blobs.empty()) {
    return entries.size() == 1 && scratch.inventory().findings.empty();
  }
  return std::ranges::any_of(blobs, [](const platform::Entry& entry) {
    return digest_of_blob_name(entry.name).has_value();
  });
}

bool is_store(const Path& directory, const StopCondition& stop) {
  if (has_entry(directory, "manifests") || has_entry(directory, "manifests-v2")) {
    return has_entry(directory, "blobs") || has_a_model(directory, stop);
  }
  return has_only_blobs(directory, stop);
}

StoreAdvice advice_for_ollama() {
  return {
      .after_repair =
          "After a repair, restart the Ollama server: it keeps what it loaded from the damaged "
          "bytes.",
      .after_quarantine =
          "A model cannot run while one of its blobs is in quarantine. `ollama run` then pulls "
          "it without asking, which replaces it if its tag has moved upstream. To pull a private "
          "model, Ollama must be logged in, and a registry without TLS needs --insecure. If the "
          "pull fails, `blobcheck quarantine restore` puts the blobs back.",
      .misnamed_blob = ", which Ollama will delete when it next starts",
      .bad_manifest =
          "Do not remove a corrupt manifest: Ollama would then delete the model's intact blobs. If "
          "you have a backup or a `protect --to` directory, repair with `--from DIR`. If you made "
          "the model with `ollama create` or `ollama cp`, repeat that command instead of pulling.",
      .lost_blob =
          "If you made the model with `ollama create` or `ollama cp` and still have its "
          "sources, run blobcheck with --quarantine and repeat that command. If its tag has "
          "moved upstream, `ollama pull` replaces it with the new model."};
}

// Each blob and each tag can be read by itself.
std::optional<StorePath> part_at(const Path& /*root*/, const StorePath& path) {
  const std::vector<std::string_view> names = path.names();
  if (names.size() > 1 &&
      (names[0] == "blobs" || names[0] == "manifests" || names[0] == "manifests-v2")) {
    return path;
  }
  return std::nullopt;
}

Inventory read_store(const Path& root, const ReadContext& reading) {
  Builder builder(root, "ollama", reading);
  Inventory& inventory = builder.inventory();
  inventory.linkable_directories = {"blobs", "manifests", "manifests-v2"};
  inventory.prunes_unreferenced_blobs = true;
  inventory.header_cache = "metadata";
  inventory.advice = advice_for_ollama();
  const BlobDirectory blobs = read_blob_directory(builder);
  const std::vector<Tag> tags = find_tags(builder);
  if (blobs.is_here) {
    read_tags(builder, blobs, tags);
  }
  if (blobs.count > 0 && builder.is_absent("manifests") && builder.is_absent("manifests-v2")) {
    inventory.warnings.push_back(warning_of_pruning(builder.path_to("blobs")));
  }
  if (blobs.fault) {
    // The listing decides which children of a list are here, so no model is known in full.
    std::vector<std::string>& affected = builder.finding(*blobs.fault).models;
    std::ranges::transform(inventory.models, std::back_inserter(affected), &Model::name);
    sort_unique(affected);
  }
  return std::move(builder).finish(true);
}

}  // namespace

std::string warning_of_pruning(const Path& blobs) {
  return fmt::format(
      "{} has no manifests/ directory beside it, so no model references these blobs and Ollama's "
      "next start deletes them. Copy manifests/ from the original store before you start Ollama.",
      blobs);
}

StoreKind kind() {
  StoreKind ollama{
      .name = "ollama",
      .signs = {"blobs", "manifests", "manifests-v2"},
      .is_root = is_store,
      .read = read_store,
      .rules = {.model_key = [](std::string_view name) { return ModelName::parse(name).key(); },
                .reads_as_manifest = reads_as_manifest},
      .own_directories = {"blobs", "manifests", "manifests-v2"},
      .usual_names = {"models", StorePath(kHomeLocation)},
      .home_location = StorePath(kHomeLocation),
      .locations = usual_locations,
      .part_at = part_at};
  if (kIsLinux) {
    ollama.locations_in_system_settings = locations_of_system_service;
    ollama.locations_in_user_settings = locations_of_user_service;
    ollama.setting_of_service = setting_of_service;
    ollama.proxy_variables = [] { return setting_of_system_service().proxy_variables; };
    ollama.locations_in_use = [](const StopCondition& stop) {
      return locations_of_running_servers("/proc", stop);
    };
  } else {
    ollama.locations_in_user_settings = locations_of_desktop_app;
    ollama.is_user_setting_in_force = true;
  }
  return ollama;
}

}  // namespace blobcheck::stores::ollama
