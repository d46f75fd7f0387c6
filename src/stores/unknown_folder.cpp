#include "stores/unknown_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/paths.h"
#include "base/text.h"
#include "stores/builder.h"

namespace blobcheck::stores {
namespace {

// Whether something is there, or may be behind a folder that this user cannot enter.
bool may_exist(const std::string& path) {
  try {
    return platform::info_of(path).has_value();
  } catch (const platform::Error&) {
    return true;
  }
}

std::string where_else_to_look(const std::string& path, const std::string& kind) {
  std::vector<std::string> places = places_of(kind.empty() ? kDefaultKind : kind).defaults;
  std::erase(places, path);
  const auto existing = std::find_if(places.begin(), places.end(), may_exist);
  if (existing != places.end()) {
    return "; try " + *existing;
  }
  return places.empty() ? "; name the folder that holds the store"
                        : "; there is no store in " + join(places, " or ") + " either";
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
  const std::string root = platform::resolved_path(inventory.root);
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

}  // namespace

Inventory no_store_at(const std::string& path, const std::string& kind) {
  Builder builder(path, {});
  const auto info = builder.look_at("", {});
  if (builder.inventory().findings.empty()) {
    const std::string what = !info ? "does not exist"
                             : info->type != platform::FileType::folder
                                 ? "is not a folder"
                                 : fmt::format("holds no {}{}store", kind, kind.empty() ? "" : " ");
    builder.note(FindingKind::no_store, "",
                 fmt::format("{} {}{}", path, what, where_else_to_look(path, kind)));
  }
  return std::move(builder).finish(false);
}

Inventory read_as_generic(const std::string& path, const std::string& kind,
                          generic::LeftOut& left_out) {
  Inventory inventory = generic::read(path, left_out);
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

}  // namespace blobcheck::stores
