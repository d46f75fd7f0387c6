#pragma once

#include <string>
#include <string_view>

#include "base/stop_condition.h"
#include "domain/inventory.h"

namespace blobcheck::repair {

// Throws what `replace_list` would for want of permission, before hours of hashing.
void require_writable(const Inventory& store, const StorePath& list);

// Atomically, and only if the list still holds `before`, or is still absent. Throws Failure.
void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop);

}  // namespace blobcheck::repair
