#pragma once

#include "model/inventory.h"
#include "model/report.h"
#include "verify/assessment.h"
#include "verify/engine.h"

namespace blobcheck::verify {

// Sets `found_at` for each missing blob whose bytes lie in the store under another name.
void point_out_misnamed(StoreReport& report, const Inventory& inventory, const Outcomes& outcomes,
                        Engine& engine);

}  // namespace blobcheck::verify
