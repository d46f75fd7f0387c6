#pragma once

#include "domain/report.h"
#include "repair/options.h"
#include "verify/checker.h"

namespace blobcheck::repair {

struct RepairResult {
  StoreReport report;  // The state left behind, with the findings that were mended.
  // Whether some blob that is still damaged has had every source tried, in vain.
  bool sources_failed = false;
};

enum class Unmended : std::uint8_t { stays, goes_to_quarantine };

// Checks the store, and mends what can be mended.
RepairResult repair_store(verify::Checker& checker, const RepairOptions& options, Unmended unmended,
                          Wording wording);

}  // namespace blobcheck::repair
