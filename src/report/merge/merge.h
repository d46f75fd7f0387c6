#pragma once

#include <vector>

#include "domain/report.h"

namespace blobcheck::report {

// Joins the shards of each machine's store, and keeps other stores apart. Of two reports on the
// same part, the later counts. A shard that is missing becomes a finding. The result is the same
// in any order, and whether or not some of the reports were merged before.
Report merge(std::vector<Report> reports);

// One for each store in which a replaced part found damage that the report no longer has.
std::vector<std::string> dropped_damage_warnings(const Report& report);

}  // namespace blobcheck::report
