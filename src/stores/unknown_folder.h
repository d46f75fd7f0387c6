#pragma once

#include <string>
#include <string_view>

#include "domain/inventory.h"
#include "stores/generic/generic.h"

// A path that is no known store. `kind` is empty unless the user named one.
namespace blobcheck::stores {

constexpr std::string_view kGeneric = "generic";

// An inventory that says so, and where else to look.
Inventory no_store_at(const std::string& path, const std::string& kind);

// The digest-named files below a folder, or else `no_store_at`.
Inventory read_as_generic(const std::string& path, const std::string& kind,
                          generic::LeftOut& left_out);

}  // namespace blobcheck::stores
