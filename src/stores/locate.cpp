#include "stores/locate.h"

#include <algorithm>
#include <utility>

#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/directory_search.h"
#include "stores/files/files.h"
#include "stores/known_store.h"
#include "stores/unknown_directory.h"

namespace blobcheck::stores {
namespace {

std::optional<Store> store_of_file(const Path& file, const std::string& kind,
                                   const StopCondition& stop) {
  const Path directory = file.parent_path();
  const bool is_absent = !platform::link_target(file) && !platform::info_if_known(file);
  // A list may say that it should be there.
  if (is_absent &&
      (!format_promised_by(file.filename().string()) || !platform::is_directory(directory))) {
    return std::nullopt;
  }
  if (kind != generic::kKind) {
    if (const auto around = store_meant_by(directory, kind, stop);
        around && has_file(*around, file, stop)) {
      return part_of(*around, directory, file);
    }
  }
  return kind.empty() || kind == files::kKind ? files::store_of_one_file(file, stop) : std::nullopt;
}

}  // namespace

Store nothing_at(const Path& path, const std::string& kind) {
  return {path, platform::resolved_path(path),
          [=](const ReadContext& reading) { return no_store_at(path, kind, reading.stop); }};
}

std::optional<Recognised> store_meant_by(const Path& directory, const std::string& kind,
                                         const StopCondition& stop) {
  // Naming another kind must not lift the rules of the store that is really there.
  const auto around = store_around(directory, stop);
  const auto store = around ? around : unmarked_store_at(directory, kind, stop);
  return store && (kind.empty() || kind == store->kind->name) ? store : std::nullopt;
}

Store part_of(const Recognised& around, const Path& directory, const Path& path) {
  Store store = known_store(around);
  const auto inner = StorePath::within(around.root, platform::resolved_path(directory));
  if (auto model = inner && around.kind->model_at ? around.kind->model_at(*inner) : std::nullopt) {
    store.parts = {{path, std::move(*model)}};
    store.find_skipped = nullptr;
  }
  return store;
}

std::vector<Store> locate(const Path& path, const std::string& kind, PlacesBelow& places,
                          const StopCondition& stop) {
  stop_if_overdue(stop);
  if (!platform::is_directory(path)) {
    if (auto store = store_of_file(path, kind, stop)) {
      return {std::move(*store)};
    }
    // After a passing fault, a directory would be said to hold no store.
    if (!platform::is_directory(path)) {
      return {nothing_at(path, kind)};
    }
  }
  return stores_in_directory(path, kind, places, stop);
}

std::vector<Store> locate_in_place(const Place& place, bool all, const StopCondition& stop) {
  stop_if_overdue(stop);
  const Path path = platform::absolute_path(place.path);
  PlacesBelow places(place.kind);
  std::vector<Store> stores;
  for (const Recognised& store : recognise(path, place.kind, stop)) {
    if (stores.empty() || all || !place.is_the_only_one) {
      stores.push_back(known_store(store));
    }
  }
  // Plain files may lie behind symlinks.
  if (place.kind == files::kKind && platform::is_directory(path)) {
    std::vector<Store> covered = stores_in_directory(path, place.kind, places, stop);
    const bool holds_nothing = stores.empty() && covered.front().root == path;
    stores.assign(covered.begin() + (holds_nothing ? 1 : 0), covered.end());
  }
  if (!stores.empty()) {
    return stores;
  }
  const auto obstacle = what_hides(place, stop);
  if (obstacle && obstacle->what == SkippedPath::What::absent_place) {
    return {nothing_at(obstacle->path, place.kind)};
  }
  if (obstacle) {
    return {nothing_at(path, place.kind)};
  }
  return place.is_the_only_one ? locate(path, place.kind, places, stop) : stores;
}

void add_search(Store& store, Search search) {
  store.find_skipped = [root = store.root, first = std::move(search),
                        rest = std::move(store.find_skipped)](const StopCondition& stop) {
    Sightings seen;
    try {
      seen = first(stop);
    } catch (const Stopped&) {
      return Sightings{{SkippedPath::What::unfinished_search, root}};
    }
    if (rest) {
      std::ranges::move(rest(stop), std::back_inserter(seen));
    }
    return seen;
  };
}

}  // namespace blobcheck::stores
