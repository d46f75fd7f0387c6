#pragma once

#include <vector>

#include "model/report.h"

namespace blobcheck::report {

// Joins the shards of each host's store, and keeps other stores apart. Of two reports on the same
// part, the later counts. A shard that is missing becomes a finding.
Report merge(std::vector<Report> reports);

}  // namespace blobcheck::report
