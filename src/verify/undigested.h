#pragma once

#include <optional>

#include "domain/inventory.h"
#include "verify/examination.h"

// The findings for files that have no digest. None of this touches a file.
namespace blobcheck::verify {

// What to ask of such a file, if it has a format.
Question question_about(const Inventory& inventory, const UndigestedFile& file);

// The one finding for it. `seen` is null if it was not looked at.
Finding judge_undigested(const Inventory& inventory, const UndigestedFile& file,
                         const Examination* seen);

// Whether a hash in its header or its name vouches for it, so that `finding` need not be reported.
bool is_vouched_for(const Finding& finding, const Examination* seen);

// The notice for a file that such a hash does not match.
std::optional<Finding> weak_mismatch_of(const Finding& finding, const Examination* seen);

}  // namespace blobcheck::verify
