#pragma once

#include "repair/copy/job.h"

namespace blobcheck::repair {

// Gives each file of the plan its target. What the destination has is read from its disk, and
// nothing is changed. Throws Stopped.
void survey_destination(CopyJob& job);

// The same for those files of the model that another copy, or the application, has brought since.
void survey_newcomers(CopyJob& job, const ModelToCopy& model);

// Throws SourceFault or Refusal if what is known so far keeps this model from being copied.
void require_copyable(CopyJob& job, const ModelToCopy& model);

}  // namespace blobcheck::repair
