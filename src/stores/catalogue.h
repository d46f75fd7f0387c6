#pragma once

#include <string>
#include <vector>

#include "domain/inventory.h"

namespace blobcheck::stores {

std::vector<std::string> kind_names();

// One way to read each store that these paths mean. With no path, the stores in the default places
// of `kind`, or else of Ollama; with `all`, those in every usual place. `kind` is empty unless the
// user named one. A path that holds no store gives an inventory that says so, and each store that
// is seen and left out gets a notice in one of the inventories.
std::vector<InventorySource> find_stores(const std::vector<std::string>& paths,
                                         const std::string& kind, bool all = false);

// Whether it is a store, was read whole, and holds neither a blob nor a model.
bool is_empty(const Inventory& store);

}  // namespace blobcheck::stores
