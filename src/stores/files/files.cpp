#include "stores/files/files.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "platform/file.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "stores/files/listed_files.h"
#include "stores/files/sidecars/sidecars.h"
#include "stores/files/training_runs.h"
#include "stores/model_files.h"
#include "stores/pieces.h"
#include "stores/sets.h"

namespace blobcheck::stores::files {
namespace {

std::vector<StorePath> caches_in_a_home() {
  return {".cache/torch", ".cache/whisper", ".cache/modelscope"};
}

std::vector<Location> usual_locations_of_plain_files() {
  const Path home = platform::home_directory().value_or("/");
  std::vector<Location> locations{{StorePath(kLmStudioLocation).under(home)},
                                  {StorePath(kOlderLmStudioLocation).under(home)}};
  // These name no variable, since a cache that was never used need not exist.
  const auto add_cache = [&](Path path) {
    locations.push_back({.path = std::move(path), .is_default = false, .is_plain_cache = true});
  };
  for (const char* const variable : {"TORCH_HOME", "MODELSCOPE_CACHE"}) {
    if (const auto value = platform::environment(variable)) {
      add_cache(Path(*value));
    }
  }
  if (const auto caches = platform::environment("XDG_CACHE_HOME")) {
    add_cache(Path(*caches) / "torch");
    add_cache(Path(*caches) / "whisper");
  }
  for (const StorePath& cache : caches_in_a_home()) {
    add_cache(cache.under(home));
  }
  return locations;
}

Inventory read_directory(const Path& root, Reach reach, const std::vector<Recognised>& stores,
                         const ReadContext& reading) {
  Builder builder(root, std::string(kKind), reading);
  DirectoryContents contents;
  for (const Recognised& store : stores) {
    contents.add_store(builder, store);
  }
  walk_plain_directories(builder, reach, contents);
  (void)contents.take_unmounted_symlinks();
  add_plain_files(builder, contents,
                  {.is_beside_store = !stores.empty() || !contents.stores.empty(),
                   .every_file_is_a_model = reach == Reach::this_directory});
  return std::move(builder).finish(false);
}

Inventory read_all_of(const Path& root, const ReadContext& reading) {
  return read_directory(root, Reach::everywhere, {}, reading);
}

// A list may spell a file in another letter case, and NAME.sha256 may leave out its ending.
std::string loose_key_of(std::string_view file_name) {
  return lower_case(file_name.substr(0, file_name.rfind('.')));
}

// Reads the models that `is_wanted` accepts, and the sets, since a wanted file may be in one. What
// else the directory and its checksum lists have costs only a glance at the name.
Inventory read_wanted_files(const Path& root, const ReadContext& reading) {
  Builder scratch(root, reading.stop);
  std::vector<platform::Entry> entries = scratch.list({});
  std::set<std::string> keys;
  KnownFiles set_files;
  for (const platform::Entry& entry : entries) {
    const bool defines_set = may_define_set(entry.name);
    if (defines_set) {
      set_files.emplace(StorePath(entry.name), std::nullopt);
    }
    if (defines_set || reading.is_wanted(entry.name)) {
      keys.insert(loose_key_of(entry.name));
    }
  }
  for (const FileSet& set : find_sets(scratch, set_files, {})) {
    for (const auto* const parts : {&set.present, &set.absent}) {
      for (const StorePath& part : *parts) {
        keys.insert(loose_key_of(part.name()));
      }
    }
  }
  const auto is_relevant = [&](std::string_view name) {
    return keys.contains(loose_key_of(name)) || reading.is_wanted(std::string(name));
  };
  std::erase_if(entries, [&](const platform::Entry& entry) {
    return !is_relevant(entry.name) && !is_checksum_list(entry.name) &&
           !sidecars::is_sidecar(entry.name) && !is_partial_download(entry.name) &&
           !is_sign_of_training(entry.name);
  });
  Builder builder(root, std::string(kKind), reading);
  DirectoryContents contents;
  contents.add_listing(builder, {}, entries);
  // A loader's error names a configuration, and the weights beside it were just left out.
  for (const platform::Entry& entry : entries) {
    if (entry.type != FileType::directory && reading.is_wanted(entry.name) &&
        is_named_as_companion(entry.name) && !sidecars::is_sidecar(entry.name)) {
      contents.companions.emplace(entry.name);
    }
  }
  add_plain_files(builder, contents, {.every_file_is_a_model = true, .is_relevant = is_relevant});
  return std::move(builder).finish(false);
}

// Whether each name is a model by itself, whatever the checksum lists and the file's content say.
bool are_single_models(const Path& directory, const std::set<std::string>& names,
                       const StopCondition& stop) {
  std::size_t models = 0;
  for (const platform::Entry& entry : Builder(directory, stop).list({})) {
    if (may_define_set(entry.name)) {
      return false;
    }
    const auto format = names.contains(entry.name) ? format_promised_by(entry.name) : std::nullopt;
    if (format && !is_ambiguous(*format)) {
      ++models;
    }
  }
  return models == names.size();
}

Inventory read_for_named_files(const Path& root, const ReadContext& reading) {
  if (reading.is_wanted) {
    Inventory inventory = read_wanted_files(root, reading);
    // To find where an absent file was moved to, one must know which other files are listed.
    if (std::ranges::none_of(inventory.blobs, [&](const Blob& blob) {
          return blob.is_absent_part &&
                 reading.is_wanted(inventory.referrers[blob.uses.front().referrer].model);
        })) {
      return inventory;
    }
  }
  return read_directory(root, Reach::this_directory, {}, reading);
}

}  // namespace

std::vector<Location> locations_in_lm_studio_settings(const Path& home) {
  std::vector<Location> locations;
  std::vector<Path> directories{StorePath(kLmStudioLocation).parent().under(home),
                                StorePath(kOlderLmStudioLocation).parent().under(home)};
  const std::string pointer =
      platform::read_if_possible(home / ".lmstudio-home-pointer", 4 * kKiB).value_or("");
  if (const Path moved(std::string{trimmed(pointer)}); moved.is_absolute()) {
    directories.push_back(moved);
    locations.push_back(
        {.path = moved / "models", .variable = "LM Studio's home pointer", .named_parent = moved});
  }
  for (const Path& directory : directories) {
    const auto text = platform::read_if_possible(directory / "settings.json", kMiB);
    if (Path path(formats::parse_json(text.value_or("{}"))["downloadsFolder"].text);
        path.is_absolute()) {
      locations.push_back(
          {.path = std::move(path), .variable = "LM Studio's models directory setting"});
    }
  }
  return locations;
}

StoreKind kind() {
  return {.name = std::string(kKind),
          .is_root =
              [](const Path& root, const StopCondition& stop) {
                return platform::is_directory(root) && !read_all_of(root, stop).is_empty();
              },
          .read = read_all_of,
          .home_location = StorePath(kLmStudioLocation),
          .other_home_locations = caches_in_a_home(),
          .locations = usual_locations_of_plain_files,
          .locations_in_user_settings = locations_in_lm_studio_settings,
          .is_unmarked = true};
}

Store store_beside(const Path& directory, std::vector<Recognised> stores) {
  return {.root = directory,
          .real_root = platform::resolved_path(directory),
          .read =
              [directory, stores = std::move(stores)](const ReadContext& reading) {
                return read_directory(directory, Reach::everywhere, stores, reading);
              },
          .is_optional = true};
}

std::map<std::string, Store> stores_of_files(const Path& directory,
                                             const std::set<std::string>& names,
                                             const StopCondition& stop) {
  const Store all{.root = directory,
                  .real_root = platform::resolved_path(directory),
                  .read = std::bind_front(read_for_named_files, directory)};
  std::map<std::string, Store> stores;
  if (are_single_models(directory, names, stop)) {
    for (const std::string& name : names) {
      stores.emplace(name, all).first->second.parts = {{directory / name, name}};
    }
    return stores;
  }
  ReadContext reading(stop);
  reading.is_wanted = [&](const std::string& name) { return names.contains(name); };
  const Inventory inventory = read_wanted_files(directory, reading);
  const auto add = [&](const std::string& name, const std::vector<Use>& uses) {
    if (names.contains(name) && !stores.contains(name)) {
      stores.emplace(name, all).first->second.parts = {
          {directory / name, inventory.referrers[uses.front().referrer].model}};
    }
  };
  for (const Blob& blob : inventory.blobs) {
    add(blob.path.text(), blob.uses);
  }
  for (const UndigestedFile& file : inventory.undigested) {
    add(file.path.text(), file.uses);
  }
  for (std::size_t i = 0; i < inventory.referrers.size(); ++i) {
    if (const std::string& name = inventory.referrers[i].path.text(); joined_name_of(name)) {
      add(name, {{i}});
    }
  }
  return stores;
}

}  // namespace blobcheck::stores::files
