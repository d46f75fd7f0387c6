#pragma once

#include <optional>

#include "model/inventory.h"
#include "verify/outcome.h"

namespace blobcheck::verify {

// The one finding for a blob that is not sound: the first kind of the contract that fits.
// Nothing for a file that is gone and that nothing needs.
std::optional<Finding> diagnose(const Inventory& inventory, const Blob& blob,
                                const Outcome& outcome);

}  // namespace blobcheck::verify
