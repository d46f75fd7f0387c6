#include "stores/files/files.h"

#include <algorithm>

#include "platform/paths.h"
#include "stores/files/lm_studio.h"
#include "stores/files/plain_files.h"

namespace blobcheck::stores::files {
namespace {

Inventory read_directory(const Path& root, Reach reach, const std::vector<Recognised>& stores,
                         const ReadContext& reading) {
  Builder builder(root, std::string(kKind), reading);
  DirectoryContents contents;
  for (const Recognised& store : stores) {
    contents.add_store(builder, store);
  }
  walk_plain_directories(builder, reach, contents);
  (void)contents.take_unplugged_links();
  add_plain_files(builder, contents,
                  {.is_beside_store = !stores.empty() || !contents.stores.empty(),
                   .every_file_is_a_model = reach == Reach::this_directory});
  return std::move(builder).finish(false);
}

Inventory read_all_of(const Path& root, const ReadContext& reading) {
  return read_directory(root, Reach::everywhere, {}, reading);
}

// Empty if the inventory does not have the file.
std::string model_with(const Inventory& inventory, const StorePath& path) {
  const auto model_among = [&](const auto& files) {
    const auto file =
        std::ranges::find_if(files, [&](const auto& one) { return one.path == path; });
    return file == files.end() ? "" : inventory.referrers[file->uses.front().referrer].model;
  };
  const std::string listed = model_among(inventory.blobs);
  return listed.empty() ? model_among(inventory.undigested) : listed;
}

}  // namespace

StoreKind kind() {
  return {.name = std::string(kKind),
          .is_root =
              [](const Path& root, const StopCondition& stop) {
                return platform::is_directory(root) && !read_all_of(root, stop).is_empty();
              },
          .read = read_all_of,
          .home_place = StorePath(kLmStudioPlace),
          .places = usual_places_of_lm_studio,
          .places_in_user_settings = places_in_lm_studio_settings,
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

std::optional<Store> store_of_one_file(const Path& file, const StopCondition& stop) {
  const Path directory = file.parent_path();
  const auto read = [directory](const ReadContext& reading) {
    return read_directory(directory, Reach::this_directory, {}, reading);
  };
  const auto name = StorePath::parse(file.filename().string());
  const std::string model = name ? model_with(read(stop), *name) : "";
  if (model.empty()) {
    return std::nullopt;
  }
  return Store{.root = directory,
               .real_root = platform::resolved_path(directory),
               .read = read,
               .parts = {{file, model}}};
}

}  // namespace blobcheck::stores::files
