#pragma once

#include <vector>

#include "domain/report.h"

namespace blobcheck::report {

// Joins the shards of each machine's store, and keeps other stores apart. Of two reports on the
// same part, the later counts. A shard that is missing becomes a finding. The result is the same
// in any order, and whether or not some of the reports were merged before.
Report merge(std::vector<Report> reports);

}  // namespace blobcheck::report
