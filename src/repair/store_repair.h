#pragma once

#include "repair/options.h"
#include "verify/check.h"

namespace blobcheck::repair {

// Completes the check, and repairs those of the selected files that are damaged. Gives the state
// left behind, with the findings that were repaired. A manifest that has no digest is restored only
// if the context can list the store.
verify::CheckResult repair_store(const verify::CheckContext& context, verify::Observations known,
                                 const Selection& selection, const RepairOptions& options,
                                 Unrepaired unrepaired);

}  // namespace blobcheck::repair
