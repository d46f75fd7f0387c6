#pragma once

#include <vector>

#include "domain/inventory.h"
#include "verify/examination.h"

namespace blobcheck::verify {

// A `missing` finding for each part that a plain GGUF's `split.count` calls for, where its name
// does not. It touches no file.
std::vector<Finding> absent_split_parts(const Inventory& inventory,
                                        const Examinations& examinations);

}  // namespace blobcheck::verify
