#include "stores/table/table.h"

#include <algorithm>

#include "platform/process.h"
#include "base/text.h"
#include "stores/table/rows.h"

namespace blobcheck::stores::table {
namespace {

bool is_marked(const Row& row, const std::string& root) {
  return std::all_of(row.markers.begin(), row.markers.end(),
                     [&](std::string_view marker) { return has_match(root, marker); });
}

Inventory read_row(const Row& row, const std::string& root) {
  Builder builder(root, std::string(row.kind));
  add_blobs(builder, row.blobs);
  Inventory& inventory = builder.inventory();
  for (Blob& blob : inventory.blobs) {
    blob.name_is_certain = row.names_are_certain;
  }
  inventory.frozen_because = row.frozen_because;
  inventory.quarantine_warning = row.quarantine_warning;
  inventory.refetch = row.next_steps;
  for (Step& step : inventory.refetch) {
    std::replace(step.command.begin(), step.command.end(), std::string("{}"), root);
  }
  return std::move(builder).finish(false);
}

Places places_in(const Row& row) {
  Places places;
  if (!row.home_place.empty()) {
    places.defaults = {join_path(platform::home_folder().value_or("/"), row.home_place)};
  }
  for (const std::string_view place : row.places) {
    const std::size_t slash = std::min(place.find('/'), place.size());
    if (!place.starts_with('$')) {
      places.defaults.emplace_back(place);
    } else if (const auto value =
                   platform::environment(std::string(place.substr(1, slash - 1)).c_str())) {
      places.defaults.insert(places.defaults.begin(), *value + std::string(place.substr(slash)));
    }
  }
  return places;
}

StoreKind kind_of(const Row& row) {
  StoreKind kind{
      .name = std::string(row.kind),
      .signs = {std::string(split(row.markers.front(), '/').front())},
      .is_root = [&row](const std::string& folder) { return is_marked(row, folder); },
      .read = [&row](const std::string& root) { return read_row(row, root); },
      .own_folders = row.other_folders,
      .lookalikes = row.lookalikes,
      .home_place = std::string(row.home_place),
      .places = [&row] { return places_in(row); },
      .has_blobs = [&row](const std::string& root) { return !read_row(row, root).blobs.empty(); }};
  for (const BlobPattern& blobs : row.blobs) {
    kind.own_folders.push_back(parent_of(blobs.path.substr(0, blobs.path.find_first_of("*#"))));
  }
  if (!row.nested_in_folder.empty()) {
    kind.usual_names.emplace_back(row.nested_in_folder);
  }
  return kind;
}

}  // namespace

std::vector<StoreKind> kinds() {
  std::vector<StoreKind> all;
  std::transform(rows().begin(), rows().end(), std::back_inserter(all), kind_of);
  return all;
}

}  // namespace blobcheck::stores::table
