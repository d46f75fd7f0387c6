#pragma once

#include "verify/feed.h"
#include "verify/job.h"

namespace blobcheck::verify {

// Whether the first read went to the end and did not give the digest.
bool needs_confirming(const Job& job);

// Sets the outcome of a job whose streams have all ended, after a second read if that is needed.
// Saves the checkpoints of a blob that proved sound.
void judge(Job& job, Supply& supply);

}  // namespace blobcheck::verify
