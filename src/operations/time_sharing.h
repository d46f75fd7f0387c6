#pragma once

#include <vector>

#include "operations/store_job.h"

namespace blobcheck::operations {

// Under a deadline, lets each of several listed stores begin blobs for an equal share of the time,
// and puts the jobs in the order in which to finish them.
//
// A blob that is begun is read to its end, since it may not be possible to go on from its middle.
// One huge blob can thus use up a run, so the smallest stores go first, and the next run starts
// with the first store that this one had no time for.
void share_time(Supervisor& supervisor, const CallState& call, std::vector<StoreJob*>& jobs);

}  // namespace blobcheck::operations
