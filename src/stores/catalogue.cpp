#include "stores/catalogue.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "platform/paths.h"
#include "base/text.h"
#include "stores/passed_over.h"
#include "stores/unknown_folder.h"

namespace blobcheck::stores {
namespace {

using Sightings = std::vector<Sighting>;

struct Located {
  std::string root;
  InventorySource read;
  Sightings seen;
};

template <typename Element>
void append(std::vector<Element>& to, const std::vector<Element>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

Located reader_of(const Recognised& store) {
  return {store.root, [store] { return store.kind->read(store.root); }};
}

Located searched_reader_of(const Recognised& store) {
  Located located = reader_of(store);
  located.seen = search_below(store);
  return located;
}

Located nothing_at(const std::string& path, const std::string& kind) {
  return {path, [=] { return no_store_at(path, kind); }};
}

std::vector<std::string> every_place_of(const std::string& kind) {
  Places places = places_of(kind);
  append(places.defaults, places.others);
  return places.defaults;
}

// Ollama first.
std::vector<std::string> kinds_wanted(const std::string& kind) {
  std::vector<std::string> names = kind.empty() ? kind_names() : std::vector{kind};
  std::stable_partition(names.begin(), names.end(),
                        [](const std::string& name) { return name == kDefaultKind; });
  return names;
}

Sightings look_in_usual_places() {
  Sightings seen;
  for (const std::string& kind : kinds_wanted({})) {
    for (const std::string& place : every_place_of(kind)) {
      append(seen, look_in_place(place, kind));
    }
  }
  for (Sighting& sighting : seen) {
    sighting.is_in_usual_place = true;
  }
  return seen;
}

// Any folder may be a home, or a copy of one.
std::vector<std::pair<std::string, std::string>> places_below(const std::string& folder,
                                                              const std::string& kind) {
  std::vector<std::pair<std::string, std::string>> places;
  for (const StoreKind& known : known_kinds()) {
    std::vector<std::string> paths = every_place_of(known.name);
    paths.push_back(join_path(folder, known.home_place));
    for (const std::string& name : known.usual_names) {
      paths.push_back(join_path(folder, name));
    }
    for (const std::string& path : paths) {
      if ((kind.empty() || kind == known.name) && platform::path_below(folder, path)) {
        places.emplace_back(path, known.name);
      }
    }
  }
  return places;
}

std::vector<Located> locate_in_unknown_folder(const std::string& path, const std::string& kind) {
  generic::LeftOut left_out;
  auto first = std::make_shared<std::optional<Inventory>>(read_as_generic(path, kind, left_out));
  std::sort(left_out.stores.begin(), left_out.stores.end(),
            [](const Recognised& a, const Recognised& b) { return a.root < b.root; });
  std::vector<Located> stores;
  if (left_out.stores.empty() || !(*first)->kind.empty()) {
    // The walk that looked for stores serves as the first reading.
    stores.push_back({path, [=] {
                        generic::LeftOut again;
                        return first->has_value() ? *std::exchange(*first, std::nullopt)
                                                  : read_as_generic(path, kind, again);
                      }});
  }
  std::transform(left_out.stores.begin(), left_out.stores.end(), std::back_inserter(stores),
                 searched_reader_of);
  const std::string walked = platform::resolved_path(path);
  for (const std::string& link : left_out.links) {
    if (!platform::path_below(walked, platform::resolved_path(link) + '/')) {
      append(stores.front().seen, look_through_link(link));
    }
  }
  return stores;
}

// The store that the folder is a part of, or that the user says it is.
std::optional<Recognised> store_meant_by(const std::string& folder, const std::string& kind) {
  // Naming another kind must not lift the rules of the store that is really there.
  const auto around = store_around(folder);
  const auto store = around ? around : unmarked_store_at(folder, kind);
  return store && (kind.empty() || kind == store->kind->name) ? store : std::nullopt;
}

// A folder that is a store, or holds one under its usual name, also means those in the other usual
// places below it. What else it holds is only named.
std::vector<Located> locate_usual_stores(const std::string& path, const std::string& kind,
                                         std::vector<Recognised> usual) {
  const bool is_store = !usual.empty() && usual.front().root == path;
  Sightings seen = search_below(is_store ? usual.front() : Recognised{path});
  // Many stores may be named, and most hold nothing else.
  if (!is_store || !seen.empty()) {
    for (const auto& [place, its_kind] : places_below(path, kind)) {
      append(usual, recognise(place, its_kind));
      append(seen, look_in_place(place, its_kind));
    }
  }
  std::vector<Located> stores;
  for (const Recognised& store : usual) {
    const bool was_searched =
        platform::resolved_path(store.root) == platform::resolved_path(path) + store.root.substr(path.size());
    stores.push_back(was_searched ? reader_of(store) : searched_reader_of(store));
  }
  if (stores.empty()) {
    stores.push_back(nothing_at(path, kind));
  }
  append(stores.front().seen, seen);
  return stores;
}

std::vector<Located> locate(const std::string& path, const std::string& kind) {
  if (!platform::is_folder(path)) {
    return {nothing_at(path, kind)};
  }
  if (kind == kGeneric) {
    return locate_in_unknown_folder(path, kind);
  }
  if (std::vector<Recognised> usual = recognise(path, kind); !usual.empty()) {
    return locate_usual_stores(path, kind, std::move(usual));
  }
  if (const auto store = store_meant_by(path, kind)) {
    return {searched_reader_of(*store)};
  }
  if (!kind.empty()) {
    return locate_usual_stores(path, kind, {});
  }
  std::vector<Located> stores = locate_in_unknown_folder(path, kind);
  // The walk follows no link, and a usual place may lie behind one.
  for (const auto& [place, its_kind] : places_below(path, kind)) {
    append(stores.front().seen, look_in_place(place, its_kind));
  }
  return stores;
}

// `is_exact` is for the very folder that an owner was told to use.
std::vector<Located> locate_in_place(const std::string& place, const std::string& kind,
                                     bool is_exact) {
  std::vector<Recognised> found = recognise(place, kind);
  found.resize(is_exact ? std::min<std::size_t>(found.size(), 1) : found.size());
  std::vector<Located> stores;
  std::transform(found.begin(), found.end(), std::back_inserter(stores), searched_reader_of);
  const bool may_be_hidden = platform::obstacle_on(place + '/') != place + '/' ||
                             (platform::link_target(place) && !platform::is_folder(place));
  if (stores.empty() && (is_exact || may_be_hidden)) {
    stores = locate(place, kind);  // It says why no store was seen.
  }
  return stores;
}

std::vector<Located> locate_in_usual_places(const std::string& named_kind, bool all) {
  const std::string first_kind(named_kind.empty() ? kDefaultKind : named_kind);
  std::vector<Located> stores;
  for (const std::string& kind : kinds_wanted(all ? named_kind : first_kind)) {
    const Places places = places_of(kind);
    for (const std::string& place : places.defaults) {
      append(stores, locate_in_place(place, kind, places.is_chosen));
    }
    for (const std::string& place : all ? every_place_of(kind) : std::vector<std::string>()) {
      append(stores, locate_in_place(place, kind, false));
    }
  }
  if (stores.empty()) {
    const std::vector<std::string> places = places_of(first_kind).defaults;
    stores = locate(places.empty() ? platform::absolute_path(".") : places.front(), first_kind);
  }
  Sightings seen = look_in_usual_places();
  append(seen, stores.front().seen);
  stores.front().seen = std::move(seen);
  return stores;
}

// The models that the user has in mind are then probably somewhere else.
Sightings look_near_empty_store(const Inventory& store) {
  Sightings seen = look_in_usual_places();
  for (const StoreKind& known : known_kinds()) {
    for (const std::string& place : known.places_in_use()) {
      append(seen, look_in_place(place, known.name));
    }
  }
  append(seen, search_around(store.root));
  std::erase_if(seen, [&](const Sighting& sighting) {
    return !sighting.kind.empty() && sighting.kind != store.kind;
  });
  return seen;
}

InventorySource with_notices(Located store, const std::shared_ptr<PassedOver>& passed_over) {
  auto nearby = std::make_shared<std::optional<Sightings>>();
  return [=, seen = passed_over->take_new(store.seen), read = std::move(store.read)] {
    Inventory inventory = read();
    if (is_empty(inventory) && !*nearby) {
      *nearby = passed_over->take_new(look_near_empty_store(inventory));
    }
    note_passed_over(inventory, seen);
    note_passed_over(inventory, nearby->value_or(Sightings()));
    return inventory;
  };
}

}  // namespace

std::vector<std::string> kind_names() {
  std::vector<std::string> names{std::string(kGeneric)};
  for (const StoreKind& kind : known_kinds()) {
    names.push_back(kind.name);
  }
  sort_unique(names);
  return names;
}

bool is_empty(const Inventory& store) {
  return !store.kind.empty() && store.blobs.empty() && store.models.empty() &&
         std::all_of(store.findings.begin(), store.findings.end(),
                     [](const Finding& finding) { return finding.severity() == Severity::notice; });
}

std::vector<InventorySource> find_stores(const std::vector<std::string>& paths,
                                         const std::string& kind, bool all) {
  std::vector<Located> located;
  if (paths.empty()) {
    located = locate_in_usual_places(kind, all);
  }
  for (const std::string& path : paths) {
    append(located, locate(platform::absolute_path(path), kind));
  }
  const auto passed_over = std::make_shared<PassedOver>();
  std::vector<Located> distinct;
  for (Located& store : located) {
    if (passed_over->cover(store.root)) {
      distinct.push_back(std::move(store));
    } else {
      append(distinct.back().seen, store.seen);
    }
  }
  std::vector<InventorySource> sources;
  sources.reserve(distinct.size());
  for (Located& store : distinct) {
    sources.push_back(with_notices(std::move(store), passed_over));
  }
  return sources;
}

}  // namespace blobcheck::stores
