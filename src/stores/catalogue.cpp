#include "stores/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "io/paths.h"
#include "model/text.h"
#include "stores/builder.h"
#include "stores/generic/generic.h"
#include "stores/huggingface/huggingface.h"
#include "stores/oci/oci.h"
#include "stores/ollama/ollama.h"
#include "stores/registry/registry.h"
#include "stores/table/table.h"

namespace blobcheck::stores {
namespace {

constexpr std::string_view kGeneric = "generic";
constexpr std::string_view kDefaultKind = "ollama";

// The first that recognises a folder takes it.
const std::vector<StoreKind>& known_kinds() {
  static const std::vector<StoreKind> kinds = [] {
    // Docker Model Runner's row must come before Ollama, which has the same two folders.
    std::vector<StoreKind> all{oci::kind()};
    const std::vector<StoreKind> rows = table::kinds();
    all.insert(all.end(), rows.begin(), rows.end());
    all.insert(all.end(), {ollama::kind(), huggingface::kind(), registry::kind()});
    return all;
  }();
  return kinds;
}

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
  std::vector<std::string> lookalikes;
};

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

std::optional<Located> recognise(const std::string& path, const std::string& kind) {
  for (const StoreKind& known : known_kinds()) {
    if (kind.empty() || kind == known.name) {
      if (const auto root = known.locate(path)) {
        return Located{*root, [&known, root] { return known.read(*root); }, known.lookalikes};
      }
    }
  }
  return std::nullopt;
}

// The known store that this folder is, or is a part of.
std::optional<Located> store_around(const std::string& folder) {
  const std::string path = io::resolved_path(folder);
  for (std::string above = path; above.size() > 1; above = parent_of(above)) {
    auto found = recognise(above, {});
    if (!found) {
      continue;
    }
    if (found->root == path) {
      return found;
    }
    const auto inner = io::path_below(found->root, path + '/');
    const Inventory inventory = inner ? found->read() : Inventory();
    const auto lies_here = [&](const auto& part) { return part.path.starts_with(*inner); };
    const auto holds_it = [&](const std::string& part) {
      return inner && inner->starts_with(part + '/');
    };
    if (std::any_of(found->lookalikes.begin(), found->lookalikes.end(), holds_it) ||
        std::any_of(inventory.blobs.begin(), inventory.blobs.end(), lies_here) ||
        std::any_of(inventory.referrers.begin(), inventory.referrers.end(), lies_here)) {
      return found;
    }
  }
  return std::nullopt;
}

// Saying --kind generic must not get anything moved that a store's own rules keep in place.
void keep_rules_of(const Inventory& known, Inventory& inventory) {
  if (!known.frozen_because.empty()) {
    inventory.frozen_because = known.frozen_because;
  }
  std::set<std::string> manifests;
  for (const Blob& blob : known.blobs) {
    if (blob.is_manifest) {
      manifests.insert(known.path_to(blob.path));
    }
  }
  const std::string root = io::resolved_path(inventory.root);
  for (Blob& blob : inventory.blobs) {
    blob.is_manifest = manifests.contains(join_path(root, blob.path));
  }
}

// Known stores below the folder are left out, and added to `nested`.
Inventory read_as_generic(const std::string& path, const std::string& kind,
                          std::vector<Located>& nested) {
  Inventory inventory = generic::read(path, [&](const std::string& folder) {
    auto found = recognise(folder, {});
    const bool is_foreign = found && found->root == folder;
    if (is_foreign) {
      nested.push_back(std::move(*found));
    }
    return is_foreign;
  });
  const bool saw_everything =
      std::none_of(inventory.findings.begin(), inventory.findings.end(),
                   [](const Finding& finding) { return finding.kind == FindingKind::unreadable; });
  if (inventory.blobs.empty() && saw_everything) {
    return no_store_at(path, kind);
  }
  if (kind != kGeneric) {
    inventory.frozen_because =
        "it is only a guess that the names in this folder are digests; if they are, say "
        "--kind generic";
  } else if (const auto around = store_around(path)) {
    keep_rules_of(around->read(), inventory);
  }
  return inventory;
}

std::vector<Located> locate(const std::string& path, const std::string& kind) {
  if (auto found = recognise(path, kind)) {
    return {std::move(*found)};
  }
  if ((!kind.empty() && kind != kGeneric) || !io::is_folder(path)) {
    return {{path, [=] { return no_store_at(path, kind); }}};
  }
  if (auto around = kind.empty() ? store_around(path) : std::nullopt) {
    return {std::move(*around)};
  }
  std::vector<Located> stores;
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
    if (auto found = recognise(path, wanted)) {
      stores.push_back(std::move(*found));
    } else if (io::obstacle_on(path + '/') != path + '/' || io::link_target(path)) {
      stores.push_back(
          locate(path, wanted).front());  // A store may be there, so say that it was not seen.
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
                                         const std::string& kind) {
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
