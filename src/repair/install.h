#pragma once

#include "model/inventory.h"
#include "repair/workpiece.h"
#include "verify/outcome.h"

namespace blobcheck::repair {

// Gives the verified copy the blob's name, and those of its twins. What stood there goes to
// quarantine. `finding` then says so, and that it is repaired. `judged` is what the check saw under
// that name.
void install(const Inventory& store, const Blob& blob, Workpiece& copy,
             const verify::Outcome& judged, Finding& finding);

}  // namespace blobcheck::repair
