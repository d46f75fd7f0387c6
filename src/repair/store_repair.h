#pragma once

#include "domain/report.h"
#include "repair/options.h"
#include "verify/checker.h"

namespace blobcheck::repair {

// Checks the store, and mends what can be mended. Gives the state left behind, with the findings
// that were mended.
StoreReport repair_store(verify::Checker& checker, const RepairOptions& options, Unmended unmended,
                         Wording wording);

}  // namespace blobcheck::repair
