#pragma once

#include "repair/copy/job.h"

namespace blobcheck::repair {

// Of the copy or the parity that the source has for this file, and the destination lacks.
std::uint64_t size_of_carried_protection(CopyJob& job, const FileToCopy& file);

// Gives a model that has arrived the protection that it has at the source, and its checkpoints.
// Throws Failure and Stopped.
void carry_protection(CopyJob& job, const ModelToCopy& model);

}  // namespace blobcheck::repair
