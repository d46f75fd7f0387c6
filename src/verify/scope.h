#pragma once

#include <optional>
#include <string>
#include <vector>

#include <set>
#include "domain/inventory.h"
#include "domain/report.h"
#include "stores/store.h"

namespace blobcheck::verify {

// The share of a store that a run is asked to check.
struct Scope {
  std::vector<std::string> models;  // As typed. None means all.
  std::optional<Shard> shard;
  bool must_load = false;  // A model that cannot load is damaged, though it matches its digest.
  bool ignores_absent = false;  // A file that only a checksum list or a set names may be absent.

  [[nodiscard]] bool has(const Blob& blob) const { return !shard || shard->holds(blob.digest); }
  // Equal for equal scopes, and empty for a whole store.
  [[nodiscard]] std::string name() const;
};

bool has_model(const stores::Store& store, const Inventory& inventory,
               const std::string& typed_name);
// Those of many names for which that is false.
std::set<std::string> absent_models(const stores::Store& store, const Inventory& inventory,
                                    const std::vector<std::string>& typed_names);

// Drops the models and revisions that were not asked for, and the blobs and findings that only they
// have.
void narrow_to_models(const stores::Store& store, Inventory& inventory,
                      const std::vector<std::string>& typed_names);

// To the models that the store's path means, and then to the scope.
void narrow(const stores::Store& store, Inventory& inventory, const Scope& scope);

Finding model_was_removed(const std::string& name);

}  // namespace blobcheck::verify
