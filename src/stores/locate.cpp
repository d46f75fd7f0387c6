#include "stores/locate.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/files/files.h"
#include "stores/known_store.h"
#include "stores/unknown_folder.h"

namespace blobcheck::stores {
namespace {

Store nothing_at(const Path& path, const std::string& kind) {
  return {path, platform::resolved_path(path),
          [=](const Reading& reading) { return no_store_at(path, kind, reading.stop); }};
}

// The walk that looked for stores in the folder serves as its first reading.
Store unknown_folder_store(const Path& path, const std::string& kind, Inventory walked,
                           const std::vector<Recognised>& in_places) {
  struct FirstReading {
    std::mutex mutex;
    std::optional<Inventory> inventory;

    std::optional<Inventory> take() {
      const std::lock_guard lock(mutex);
      return std::exchange(inventory, std::nullopt);
    }
  };
  const auto first = std::make_shared<FirstReading>();
  first->inventory = std::move(walked);
  return {path, platform::resolved_path(path), [=](const Reading& reading) {
            if (auto inventory = first->take(); inventory && !reading.must_list_anew) {
              return std::move(*inventory);
            }
            generic::LeftOut left_out{in_places};
            return read_unknown_folder(path, kind, left_out, reading);
          }};
}

// Adds those that are not in `found` yet. A place may lie behind a link.
void add_stores_in(const std::vector<Place>& places, std::vector<Recognised>& found,
                   const StopCondition& stop) {
  for (const Place& place : places) {
    if (!platform::is_folder(place.path)) {
      continue;
    }
    for (Recognised& store : recognise(place.path, place.kind, stop)) {
      if (std::none_of(found.begin(), found.end(), [&](const Recognised& other) {
            return other.root.native() == store.root.native();
          })) {
        found.push_back(std::move(store));
      }
    }
  }
}

Search search_for_hidden(std::vector<Place> places) {
  return [places = std::move(places)](const StopCondition& stop) {
    Sightings seen;
    for (const Place& place : places) {
      stop_if_overdue(stop);
      if (auto obstacle = what_hides(place)) {
        seen.push_back(std::move(*obstacle));
      }
    }
    return seen;
  };
}

Search search_behind(std::vector<Path> links, const Path& walked) {
  return [links = std::move(links), walked](const StopCondition& stop) {
    const Path real_top = platform::resolved_path(walked);
    Sightings seen;
    for (const Path& link : links) {
      if (!StorePath::within(real_top, platform::resolved_path(link))) {
        std::ranges::move(look_through_link(link, stop), std::back_inserter(seen));
      }
    }
    return seen;
  };
}

std::vector<Store> locate_in_unknown_folder(const Path& path, const std::string& kind,
                                            std::vector<Place> places, const StopCondition& stop) {
  std::vector<Recognised> in_places;
  add_stores_in(places, in_places, stop);
  generic::LeftOut left_out{in_places};
  Inventory walked = read_unknown_folder(path, kind, left_out, stop);
  const auto root_of = [](const Recognised& store) { return store.root.native(); };
  std::ranges::stable_sort(left_out.stores, {}, root_of);
  const auto is_same = [](const auto& a, const auto& b) { return a.root == b.root; };
  left_out.stores.erase(std::unique(left_out.stores.begin(), left_out.stores.end(), is_same),
                        left_out.stores.end());
  std::vector<Store> stores;
  if (left_out.stores.empty() || !walked.kind.empty()) {
    stores.push_back(unknown_folder_store(path, kind, std::move(walked), in_places));
  }
  for (const Recognised& store : left_out.stores) {
    stores.push_back(known_store(store));
  }
  add_search(stores.front(), search_for_hidden(std::move(places)));
  add_search(stores.front(), search_behind(std::move(left_out.links), path));
  return stores;
}

// A folder that is a store, or holds one under its usual name, also means those in the other usual
// places below it, and the plain files beside them. What else it holds is only named.
std::vector<Store> locate_usual_stores(const Path& path, const std::string& kind,
                                       std::vector<Recognised> usual, std::vector<Place> places,
                                       const StopCondition& stop) {
  const bool is_store = !usual.empty() && usual.front().root == path;
  add_stores_in(places, usual, stop);
  SearchPlan plan;
  for (const Recognised& store : usual) {
    plan.searched_apart.insert(store.root.string());
  }
  std::vector<Store> stores;
  stores.reserve(usual.size());
  for (const Recognised& store : usual) {
    stores.push_back(known_store(store, plan.searched_apart));
  }
  if (stores.empty()) {
    stores.push_back(nothing_at(path, kind));
  }
  add_search(stores.front(), search_for_hidden(std::move(places)));
  if (!is_store) {
    add_search(stores.front(), [path, plan](const StopCondition& search_stop) {
      return search_below({path}, plan, search_stop);
    });
    if (kind.empty()) {
      stores.push_back(files::store_beside(path, std::move(usual)));
    }
  }
  return stores;
}

// The store that the folder is a part of, or that the user says it is.
std::optional<Recognised> store_meant_by(const Path& folder, const std::string& kind,
                                         const StopCondition& stop) {
  // Naming another kind must not lift the rules of the store that is really there.
  const auto around = store_around(folder, stop);
  const auto store = around ? around : unmarked_store_at(folder, kind, stop);
  return store && (kind.empty() || kind == store->kind->name) ? store : std::nullopt;
}

// All of the store, unless `path`, which lies in `folder` or is that, means one model of it.
Store part_of(const Recognised& around, const Path& folder, const Path& path) {
  Store store = known_store(around);
  const auto inner = StorePath::within(around.root, platform::resolved_path(folder));
  if (auto model = inner && around.kind->model_at ? around.kind->model_at(*inner) : std::nullopt) {
    store.parts = {{path, std::move(*model)}};
    store.look_around = nullptr;
  }
  return store;
}

std::optional<Store> store_of_file(const Path& file, const std::string& kind,
                                   const StopCondition& stop) {
  const Path folder = file.parent_path();
  const bool is_absent = !platform::link_target(file) && !platform::info_if_known(file);
  // A list may say that it should be there.
  if (is_absent &&
      (!format_promised_by(file.filename().string()) || !platform::is_folder(folder))) {
    return std::nullopt;
  }
  if (kind != generic::kKind) {
    if (const auto around = store_meant_by(folder, kind, stop);
        around && has_file(*around, file, stop)) {
      return part_of(*around, folder, file);
    }
  }
  return kind.empty() || kind == files::kKind ? files::store_of_one_file(file, stop) : std::nullopt;
}

}  // namespace

std::vector<Store> locate(const Path& path, const std::string& kind, PlacesBelow& places,
                          const StopCondition& stop) {
  stop_if_overdue(stop);
  if (!platform::is_folder(path)) {
    if (auto store = store_of_file(path, kind, stop)) {
      return {std::move(*store)};
    }
    // After a passing fault, a folder would be said to hold no store.
    if (!platform::is_folder(path)) {
      return {nothing_at(path, kind)};
    }
  }
  if (kind == generic::kKind) {
    return locate_in_unknown_folder(path, kind, {}, stop);
  }
  if (std::vector<Recognised> usual = recognise(path, kind, stop); !usual.empty()) {
    return locate_usual_stores(path, kind, std::move(usual), places.in(path), stop);
  }
  if (const auto store = store_meant_by(path, kind, stop)) {
    return {part_of(*store, path, path)};
  }
  if (!kind.empty()) {
    return locate_usual_stores(path, kind, {}, places.in(path), stop);
  }
  return locate_in_unknown_folder(path, kind, places.in(path), stop);
}

std::vector<Store> locate_in_place(const Place& place, bool all, const StopCondition& stop) {
  stop_if_overdue(stop);
  const Path path = platform::absolute_path(place.path);
  std::vector<Store> stores;
  for (const Recognised& store : recognise(path, place.kind, stop)) {
    if (stores.empty() || all || !place.is_the_only_one) {
      stores.push_back(known_store(store));
    }
  }
  if (stores.empty() && (place.is_the_only_one || platform::is_closed(path) || what_hides(place))) {
    PlacesBelow places(place.kind);
    return locate(path, place.kind, places, stop);  // It says why no store was seen.
  }
  return stores;
}

void add_search(Store& store, Search search) {
  store.look_around = [root = store.root, first = std::move(search),
                       rest = std::move(store.look_around)](const StopCondition& stop) {
    Sightings seen;
    try {
      seen = first(stop);
    } catch (const Stopped&) {
      return Sightings{{Sighting::What::unfinished_search, root}};
    }
    if (rest) {
      std::ranges::move(rest(stop), std::back_inserter(seen));
    }
    return seen;
  };
}

}  // namespace blobcheck::stores
