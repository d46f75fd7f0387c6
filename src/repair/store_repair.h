#pragma once

#include "domain/report.h"
#include "repair/options.h"
#include "verify/checker.h"

namespace blobcheck::repair {

// Checks the store, and repairs what can be repaired. Gives the state left behind, with the
// findings that were repaired.
StoreReport repair_store(verify::Checker& checker, const RepairOptions& options,
                         Unrepaired unrepaired, Wording wording);

}  // namespace blobcheck::repair
