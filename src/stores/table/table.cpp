#include "stores/table/table.h"

#include <algorithm>

#include "io/process.h"
#include "model/text.h"
#include "stores/table/rows.h"

namespace blobcheck::stores::table {
namespace {

std::optional<std::string> locate_row(const Row& row, const std::string& folder) {
  const auto is_marked = [&](const std::string& root) {
    return std::all_of(row.markers.begin(), row.markers.end(),
                       [&](std::string_view marker) { return has_match(root, marker); });
  };
  if (is_marked(folder)) {
    return folder;
  }
  std::string inner = join_path(folder, row.nested_in_folder);
  return inner != folder && is_marked(inner) ? std::optional(inner) : std::nullopt;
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
  for (Advice& step : inventory.refetch) {
    std::replace(step.command.begin(), step.command.end(), std::string("{}"), root);
  }
  return std::move(builder).finish(false);
}

std::vector<std::string> places_of(const Row& row) {
  std::vector<std::string> places;
  for (const std::string_view place : row.places) {
    places.push_back(place.starts_with("~/")
                         ? join_path(io::home_folder().value_or("/"), place.substr(2))
                         : std::string(place));
  }
  return places;
}

}  // namespace

std::vector<StoreKind> kinds() {
  std::vector<StoreKind> all;
  for (const Row& row : rows()) {
    all.push_back(
        {std::string(row.kind),
         [&row](const std::string& folder) { return locate_row(row, folder); },
         [&row](const std::string& root) { return read_row(row, root); },
         [&row] { return places_of(row); }, row.lookalikes,
         [&row](const std::string& folder) { return !read_row(row, folder).blobs.empty(); }});
  }
  return all;
}

}  // namespace blobcheck::stores::table
