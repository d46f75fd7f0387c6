#pragma once

#include "domain/inventory.h"
#include "repair/staged_copy.h"
#include "engine/outcome.h"

namespace blobcheck::repair {

// Gives the verified copy the blob's name, and those of its manifest_aliases. What stood there goes to
// quarantine. `finding` then says so, and that it is repaired. `judged` is what the check saw under
// that name.
void install(const Inventory& store, const Blob& blob, StagedCopy& copy,
             const engine::Outcome& judged, Finding& finding);

}  // namespace blobcheck::repair
