#pragma once

#include "domain/inventory.h"
#include "verify/examination.h"

namespace blobcheck::verify {

// Only for a file with a format.
Question question_about(const Inventory& inventory, const UndigestedFile& file);

// The one finding for such a file. `seen` is null if it was not looked at. It touches no file.
Finding judge_by_structure(const Inventory& inventory, const UndigestedFile& file,
                           const Examination* seen);

}  // namespace blobcheck::verify
