#pragma once

#include "domain/inventory.h"
#include "domain/report.h"
#include "engine/engine.h"
#include "verify/assessment.h"

namespace blobcheck::verify {

// Sets `found_at` for each missing blob whose bytes lie in the store under another name.
void point_out_misnamed(StoreReport& report, const Inventory& inventory, const Outcomes& outcomes,
                        engine::Engine& engine);

}  // namespace blobcheck::verify
