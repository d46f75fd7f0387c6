#pragma once

#include "repair/copy/job.h"

namespace blobcheck::repair {

// Stages all the files that the destination lacks, and only then installs them. Gives the findings
// for the damaged files that it replaced. The caller has the lock. Throws SourceFault, Failure and
// Stopped.
std::vector<Finding> copy_model(CopyJob& job, const ModelToCopy& model);

}  // namespace blobcheck::repair
