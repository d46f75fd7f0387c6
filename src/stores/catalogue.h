#pragma once

#include <string>
#include <vector>

#include "model/inventory.h"

namespace blobcheck::stores {

std::vector<std::string> kind_names();

// One way to read each store that these paths mean. With no path, the stores in the default places
// of `kind`, or else of Ollama. `kind` is empty unless the user named one. A path that holds no
// store gives an inventory that says so.
std::vector<InventorySource> find_stores(const std::vector<std::string>& paths,
                                         const std::string& kind, bool all = false);

}  // namespace blobcheck::stores
