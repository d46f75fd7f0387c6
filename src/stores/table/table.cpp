#include "stores/table/table.h"

#include <algorithm>

#include "base/text.h"
#include "platform/process.h"
#include "stores/table/rows.h"

namespace blobcheck::stores::table {
namespace {

bool is_marked(const Row& row, const Path& root, const StopCondition& stop) {
  return std::all_of(row.markers.begin(), row.markers.end(),
                     [&](std::string_view marker) { return has_match(root, marker, stop); });
}

Inventory read_row(const Row& row, const Path& root, const ReadContext& reading) {
  Builder builder(root, std::string(row.kind), reading);
  add_blobs(builder, row.blobs);
  Inventory& inventory = builder.inventory();
  for (Blob& blob : inventory.blobs) {
    blob.name_is_certain = row.names_are_certain;
  }
  inventory.read_only_reason = row.read_only_reason;
  inventory.advice.after_quarantine = row.quarantine_warning;
  inventory.advice.refetch = row.next_steps;
  for (Step& step : inventory.advice.refetch) {
    std::replace(step.command.begin(), step.command.end(), std::string("{}"), root.string());
  }
  inventory.knows_blobs_only_by_name = row.read_models == nullptr;
  if (row.read_models != nullptr) {
    row.read_models(builder);
  }
  return std::move(builder).finish(row.read_models != nullptr);
}

std::vector<Place> places_in(const Row& row) {
  std::vector<Place> places;
  if (!row.home_place.is_top()) {
    places.push_back({row.home_place.under(platform::home_directory().value_or("/"))});
  }
  for (const std::string_view place : row.places) {
    if (!place.starts_with('$')) {
      if (!kIsWindows) {
        places.push_back({std::string(place)});
      }
      continue;
    }
    const StorePath spelled(place.substr(1));
    const std::string variable(spelled.names().front());
    const StorePath rest = spelled.within(StorePath(variable)).value();
    if (const auto value = platform::environment(variable.c_str())) {
      places.insert(places.begin(), {.path = rest.under(*value),
                                     .variable = variable,
                                     .named_parent = rest.is_top() ? "" : *value});
    }
  }
  return places;
}

// The directory above the first wildcard.
StorePath directory_of(const BlobPattern& blobs) {
  return StorePath(blobs.path.substr(0, blobs.path.rfind('/', blobs.path.find_first_of("*#"))));
}

StoreKind kind_of(const Row& row) {
  StoreKind kind{.name = std::string(row.kind),
                 .signs = {std::string(split(row.markers.front(), '/').front())},
                 .is_root = std::bind_front(is_marked, std::cref(row)),
                 .read = std::bind_front(read_row, std::cref(row)),
                 .own_directories = row.other_directories,
                 .lookalikes = row.lookalikes,
                 .home_place = row.home_place,
                 .places = [&row] { return places_in(row); },
                 .has_blobs =
                     [&row](const Path& root, const StopCondition& stop) {
                       return !read_row(row, root, stop).blobs.empty();
                     },
                 .leaves_pointers = row.leaves_pointers};
  std::ranges::transform(row.blobs, std::back_inserter(kind.own_directories), directory_of);
  if (row.model_key != nullptr) {
    kind.rules.model_key = row.model_key;
  }
  if (!row.nested_in_directory.is_top()) {
    kind.usual_names.push_back(row.nested_in_directory);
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
