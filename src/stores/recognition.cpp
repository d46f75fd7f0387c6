#include "stores/recognition.h"

#include <algorithm>

#include "platform/paths.h"
#include "base/text.h"

namespace blobcheck::stores {
namespace {

bool is_part_of(const Recognised& store, const std::string& folder) {
  const auto inner = platform::path_below(store.root, folder + '/');
  if (!inner) {
    return false;
  }
  if (is_lookalike(store, folder + '/')) {
    return true;
  }
  const Inventory inventory = store.kind->read(store.root);
  const auto lies_here = [&](const auto& part) { return part.path.starts_with(*inner); };
  return std::any_of(inventory.blobs.begin(), inventory.blobs.end(), lies_here) ||
         std::any_of(inventory.referrers.begin(), inventory.referrers.end(), lies_here);
}

bool has_a_sign(const std::vector<platform::Entry>& listing, const StoreKind& kind) {
  return std::any_of(listing.begin(), listing.end(), [&](const platform::Entry& entry) {
    return std::any_of(kind.signs.begin(), kind.signs.end(),
                       [&](const std::string& sign) { return name_matches(entry.name, sign); });
  });
}

}  // namespace

bool is_lookalike(const Recognised& store, const std::string& path) {
  const std::vector<std::string>& folders = store.kind->lookalikes;
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    return path.starts_with(join_path(store.root, folder) + '/');
  });
}

bool name_matches(std::string_view name, std::string_view pattern) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

std::vector<Recognised> recognise(const std::string& folder, const std::string& kind) {
  std::vector<Recognised> stores;
  const auto try_at = [&](const std::string& root, const StoreKind& known) {
    if ((kind.empty() || kind == known.name) &&
        std::none_of(stores.begin(), stores.end(),
                     [&](const Recognised& store) { return store.root == root; }) &&
        known.is_root(root)) {
      stores.push_back({root, &known});
    }
  };
  for (const StoreKind& known : known_kinds()) {
    try_at(folder, known);
  }
  for (const StoreKind& known : known_kinds()) {
    for (const std::string& name : known.usual_names) {
      try_at(join_path(folder, name), known);
    }
  }
  return stores;
}

std::optional<Recognised> store_at(const std::string& folder,
                                   const std::vector<platform::Entry>* listing) {
  for (const StoreKind& known : known_kinds()) {
    if ((listing == nullptr || has_a_sign(*listing, known)) && known.is_root(folder)) {
      return Recognised{folder, &known};
    }
  }
  return std::nullopt;
}

std::optional<Recognised> store_around(const std::string& folder) {
  const std::string path = platform::resolved_path(folder);
  for (std::string above = path; above.size() > 1; above = parent_of(above)) {
    if (auto store = store_at(above); store && (above == path || is_part_of(*store, path))) {
      return store;
    }
  }
  return std::nullopt;
}

std::optional<Recognised> unmarked_store_at(const std::string& folder, const std::string& kind) {
  for (const StoreKind& known : known_kinds()) {
    if (known.name == kind && known.has_blobs && known.has_blobs(folder)) {
      return Recognised{folder, &known};
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::stores
