#pragma once

#include "domain/inventory.h"
#include "verify/assessment.h"
#include "verify/examination.h"
#include "verify/scope.h"

// What model files say of themselves is evidence beside their digests, and never in place of them.
namespace blobcheck::verify {

// Looks at the undigested files, at damaged model files, and at intact ones that may not load.
Examinations examine_model_files(const Inventory& inventory, const Outcomes& outcomes,
                                 const Scope& scope, engine::Engine& engine);

// Adds that to a report which `assess` made. It touches no file.
void add_structure(StoreReport& report, const Inventory& inventory, const Outcomes& outcomes,
                   const Examinations& examinations, const Scope& scope);

}  // namespace blobcheck::verify
