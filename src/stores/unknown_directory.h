#pragma once

#include <string>

#include "stores/generic/generic.h"

// A path that is no known store. `kind` is empty unless the user named one.
namespace blobcheck::stores {

// An inventory that says so, and where else to look.
Inventory no_store_at(const Path& path, const std::string& kind, const StopCondition& stop);

// The digest-named files and the plain files below a directory, or else `no_store_at`. `left_out`
// starts with the stores that are known to lie there.
Inventory read_unknown_directory(const Path& path, const std::string& kind,
                                 generic::LeftOut& left_out, const ReadContext& reading);

}  // namespace blobcheck::stores
