#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "state/file_records.h"

namespace blobcheck::repair {

// Throws what `replace_list` would for want of permission, before hours of hashing.
void require_writable(const Inventory& store, const StorePath& list);

// Atomically, and only if the list still holds `before`, or is still absent. `record`
// changes the file records beside it. Throws Failure.
void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop,
                  const std::function<void(state::FileRecords&)>& record);

}  // namespace blobcheck::repair
