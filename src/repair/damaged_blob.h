#pragma once

#include <vector>

#include "domain/inventory.h"
#include "domain/report.h"

namespace blobcheck::repair {

// A blob that was not found intact, and the finding that says so.
struct DamagedBlob {
  Finding* finding = nullptr;
  std::size_t blob = 0;  // An index into Inventory::blobs.
};

std::vector<DamagedBlob> damaged_blobs_in(StoreReport& report, const Inventory& inventory);

// Whether new bytes would end this finding: it is damage, or a disk that fails to read.
bool calls_for_repair(const Finding& finding);

}  // namespace blobcheck::repair
