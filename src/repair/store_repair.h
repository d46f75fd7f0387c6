#pragma once

#include "domain/report.h"
#include "repair/blob_repair.h"
#include "verify/checker.h"

namespace blobcheck::repair {

struct RepairResult {
  StoreReport report;  // The state left behind, with the findings that were mended.
  // Whether some blob that is still damaged has had every source tried, in vain.
  bool sources_failed = false;
};

// Checks the store, and mends what can be mended.
RepairResult repair_store(verify::Checker& checker, const RepairOptions& options);

}  // namespace blobcheck::repair
