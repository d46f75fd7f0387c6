#include "stores/recognition.h"

#include <algorithm>

#include "platform/paths.h"
#include "stores/files/files.h"
#include "stores/kind.h"

namespace blobcheck::stores {
namespace {

bool is_part_of(const Recognised& store, const Path& directory, const StopCondition& stop) {
  const auto inner = StorePath::within(store.root, directory);
  if (!inner) {
    return false;
  }
  if (store.is_lookalike(*inner) || (store.kind->model_at && store.kind->model_at(*inner))) {
    return true;
  }
  const Inventory inventory = store.read(stop);
  const auto lies_here = [&](const auto& part) { return part.path.parent().within(*inner); };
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

Inventory Recognised::read(const ReadContext& reading) const {
  Inventory inventory = kind->read(root, reading);
  for (Model& model : inventory.models) {
    model.key = kind->rules.model_key(model.name);
  }
  return inventory;
}

bool Recognised::is_lookalike(const StorePath& path) const {
  return std::any_of(kind->lookalikes.begin(), kind->lookalikes.end(),
                     [&](const StorePath& directory) { return path.within(directory); });
}

bool name_matches(std::string_view name, std::string_view pattern) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

std::vector<Recognised> recognise(const Path& directory, const std::string& kind,
                                  const StopCondition& stop) {
  std::vector<Recognised> stores;
  const auto try_at = [&](const Path& root, const StoreKind& known) {
    if (((kind.empty() && !known.is_unmarked) || kind == known.name) &&
        std::none_of(
            stores.begin(), stores.end(),
            [&](const Recognised& store) { return store.root.native() == root.native(); }) &&
        known.is_root(root, stop)) {
      stores.push_back({root, &known});
    }
  };
  for (const StoreKind& known : known_kinds()) {
    try_at(directory, known);
  }
  for (const StoreKind& known : known_kinds()) {
    for (const StorePath& name : known.usual_names) {
      if (const Path root = name.under(directory); platform::is_directory(root)) {
        try_at(root, known);
      }
    }
  }
  return stores;
}

std::optional<Recognised> store_at(const Path& directory, const StopCondition& stop,
                                   const std::vector<platform::Entry>* listing) {
  for (const StoreKind& known : known_kinds()) {
    if (!known.is_unmarked && (listing == nullptr || has_a_sign(*listing, known)) &&
        known.is_root(directory, stop)) {
      return Recognised{directory, &known};
    }
  }
  return std::nullopt;
}

std::optional<Recognised> store_around(const Path& directory, const StopCondition& stop) {
  const Path path = platform::resolved_path(directory);
  for (Path above = path; above.has_relative_path(); above = above.parent_path()) {
    auto store = store_at(above, stop);
    if (store && (above == path || is_part_of(*store, path, stop))) {
      return store;
    }
  }
  return std::nullopt;
}

std::optional<Recognised> unmarked_store_at(const Path& directory, const std::string& kind,
                                            const StopCondition& stop) {
  for (const StoreKind& known : known_kinds()) {
    if (known.name == kind && known.has_blobs && known.has_blobs(directory, stop)) {
      return Recognised{directory, &known};
    }
  }
  return std::nullopt;
}

const std::vector<StoreKind>& known_kinds() {
  static const std::vector<StoreKind> kinds = [] {
    // Docker Model Runner's row must come before Ollama, which has the same two directories.
    std::vector<StoreKind> all{oci::kind()};
    const std::vector<StoreKind> rows = table::kinds();
    all.insert(all.end(), rows.begin(), rows.end());
    all.insert(all.end(), {ollama::kind(), huggingface::kind(), registry::kind(), files::kind()});
    return all;
  }();
  return kinds;
}

const StoreKind* kind_named(std::string_view name) {
  const auto found = std::ranges::find(known_kinds(), name, &StoreKind::name);
  return found == known_kinds().end() ? nullptr : &*found;
}

}  // namespace blobcheck::stores
