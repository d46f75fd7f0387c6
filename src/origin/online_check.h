#pragma once

#include <functional>

#include "origin/options.h"
#include "verify/check.h"

namespace blobcheck::origin {

using CheckWork =
    std::function<verify::CheckResult(const verify::CheckContext&, verify::Observations)>;

// Asks the publishers about the files that have no digest of theirs, and then does `work` on the
// store as they describe it. What was hashed for that is not hashed again.
verify::CheckResult with_publishers(const verify::CheckContext& context, verify::Observations known,
                                    const Options& options, bool repairs, const CheckWork& work);

}  // namespace blobcheck::origin
