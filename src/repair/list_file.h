#pragma once

#include <string>
#include <string_view>

#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "state/file_records.h"

namespace blobcheck::repair {

// Throws what `replace_list` would for want of permission, before hours of hashing.
void require_writable(const Inventory& store, const StorePath& list);

// Atomically, and only if the list still holds `before`, or is still absent. `learned`
// is added to the file records beside it. Throws Failure.
void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop,
                  const state::FileRecords& learned);

}  // namespace blobcheck::repair
