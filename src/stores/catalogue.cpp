#include "stores/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "io/paths.h"
#include "model/text.h"
#include "stores/builder.h"
#include "stores/generic/generic.h"
#include "stores/recognition.h"

namespace blobcheck::stores {
namespace {

constexpr std::string_view kGeneric = "generic";
constexpr std::string_view kDefaultKind = "ollama";

std::vector<std::string> default_places_of(std::string_view name) {
  for (const StoreKind& kind : known_kinds()) {
    if (kind.name == (name.empty() ? kDefaultKind : name) && kind.default_places) {
      return kind.default_places();
    }
  }
  return {};
}

struct Located {
  std::string root;
  InventorySource read;
};

Located reader_of(const Recognised& store) {
  return {store.root, [store] { return store.kind->read(store.root); }};
}

// Whether something is there, or may be behind a folder that this user cannot enter.
bool may_exist(const std::string& path) {
  try {
    return io::info_of(path).has_value();
  } catch (const io::Error&) {
    return true;
  }
}

std::string where_else_to_look(const std::string& path, const std::string& kind) {
  std::vector<std::string> places = default_places_of(kind);
  std::erase(places, path);
  const auto existing = std::find_if(places.begin(), places.end(), may_exist);
  if (existing != places.end()) {
    return "; try " + *existing;
  }
  return places.empty() ? "; name the folder that holds the store"
                        : "; there is no store in " + join(places, " or ") + " either";
}

Inventory no_store_at(const std::string& path, const std::string& kind) {
  Builder builder(path, {});
  const auto info = builder.look_at("", {});
  if (builder.inventory().findings.empty()) {
    const std::string what = !info ? "does not exist"
                             : info->type != io::FileType::folder
                                 ? "is not a folder"
                                 : fmt::format("holds no {}{}store", kind, kind.empty() ? "" : " ");
    builder.note(FindingKind::no_store, "",
                 fmt::format("{} {}{}", path, what, where_else_to_look(path, kind)));
  }
  return std::move(builder).finish(false);
}

// Saying --kind generic must not get anything moved that a store's own rules keep in place, or
// know to be sound.
void keep_rules_of(const Recognised& store, Inventory& inventory) {
  const Inventory known = store.kind->read(store.root);
  if (!known.frozen_because.empty()) {
    inventory.frozen_because = known.frozen_because;
  }
  std::map<std::string, const Blob*> known_at;
  for (const Blob& blob : known.blobs) {
    known_at.emplace(known.path_to(blob.path), &blob);
  }
  const std::string root = io::resolved_path(inventory.root);
  std::erase_if(inventory.blobs,
                [&](const Blob& blob) { return is_lookalike(store, join_path(root, blob.path)); });
  for (Blob& blob : inventory.blobs) {
    if (const auto same = known_at.find(join_path(root, blob.path)); same != known_at.end()) {
      blob.digest = same->second->digest;
      blob.is_manifest = same->second->is_manifest;
      blob.name_is_certain = same->second->name_is_certain;
    }
  }
}

// Known stores below the folder are left out, and added to `nested`.
Inventory read_as_generic(const std::string& path, const std::string& kind,
                          std::vector<Located>& nested) {
  Inventory inventory = generic::read(path, [&](const std::string& folder) {
    const auto store = store_at(folder);
    if (store) {
      nested.push_back(reader_of(*store));
    }
    return store.has_value();
  });
  std::sort(nested.begin(), nested.end(),
            [](const Located& a, const Located& b) { return a.root < b.root; });
  if (kind != kGeneric) {
    inventory.is_guessed = true;
    inventory.frozen_because =
        "it is only a guess that the names in this folder are digests; if they are, say "
        "--kind generic";
  } else if (const auto around = store_around(path)) {
    keep_rules_of(*around, inventory);
  }
  const bool saw_everything =
      std::none_of(inventory.findings.begin(), inventory.findings.end(),
                   [](const Finding& finding) { return finding.kind == FindingKind::unreadable; });
  if (inventory.blobs.empty() && saw_everything) {
    return no_store_at(path, kind);
  }
  return inventory;
}

std::vector<Recognised> known_stores_meant_by(const std::string& path, const std::string& kind) {
  std::vector<Recognised> stores = recognise(path, kind);
  if (!stores.empty() || kind == kGeneric || !io::is_folder(path)) {
    return stores;
  }
  // Naming another kind must not lift the rules of the store that is really there.
  const auto around = store_around(path);
  if (const auto store = around ? around : unmarked_store_at(path, kind);
      store && (kind.empty() || kind == store->kind->name)) {
    stores.push_back(*store);
  }
  return stores;
}

std::vector<Located> locate(const std::string& path, const std::string& kind) {
  std::vector<Located> stores;
  for (const Recognised& store : known_stores_meant_by(path, kind)) {
    stores.push_back(reader_of(store));
  }
  if (!stores.empty()) {
    return stores;
  }
  if ((!kind.empty() && kind != kGeneric) || !io::is_folder(path)) {
    return {{path, [=] { return no_store_at(path, kind); }}};
  }
  auto first = std::make_shared<std::optional<Inventory>>(read_as_generic(path, kind, stores));
  if (stores.empty() || !(*first)->kind.empty()) {
    // The walk that looked for stores serves as the first reading.
    stores.insert(stores.begin(), {path, [=] {
                                     std::vector<Located> nested;
                                     return first->has_value()
                                                ? *std::exchange(*first, std::nullopt)
                                                : read_as_generic(path, kind, nested);
                                   }});
  }
  return stores;
}

std::vector<Located> locate_in_default_places(const std::string& kind) {
  const std::vector<std::string> places = default_places_of(kind);
  const std::string wanted(kind.empty() ? kDefaultKind : kind);
  std::vector<Located> stores;
  for (const std::string& place : places) {
    const std::string path = io::absolute_path(place);
    if (const auto found = recognise(path, wanted); !found.empty()) {
      stores.push_back(reader_of(found.front()));
    } else if (io::obstacle_on(path + '/') != path + '/' || io::link_target(path)) {
      // A store may be there, so say that it was not seen.
      stores.push_back(locate(path, wanted).front());
    }
  }
  if (stores.empty()) {
    const std::string first = io::absolute_path(places.empty() ? "." : places.front());
    stores = locate(first, wanted);
  }
  return stores;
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

std::vector<InventorySource> find_stores(const std::vector<std::string>& paths,
                                         const std::string& kind, bool /*all*/) {
  std::vector<Located> located;
  if (paths.empty()) {
    located = locate_in_default_places(kind);
  }
  for (const std::string& path : paths) {
    const std::vector<Located> found = locate(io::absolute_path(path), kind);
    located.insert(located.end(), found.begin(), found.end());
  }
  std::vector<InventorySource> sources;
  std::set<std::string> seen;
  for (Located& store : located) {
    if (seen.insert(io::resolved_path(store.root)).second) {
      sources.push_back(std::move(store.read));
    }
  }
  return sources;
}

}  // namespace blobcheck::stores
