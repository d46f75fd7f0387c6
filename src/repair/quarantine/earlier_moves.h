#pragma once

#include "domain/inventory.h"
#include "domain/report.h"

// What a check learns from files that are in quarantine already.
namespace blobcheck::repair {

// Makes those of the inventory's `never_fetched` files blobs that are absent because they were
// moved. In a store without manifests, it does so with every blob that was moved and not replaced.
Inventory with_quarantined_files(Inventory inventory);

// Says of each missing blob that has a copy in quarantine where that is.
void point_out_quarantined(StoreReport& report, const Inventory& inventory);

}  // namespace blobcheck::repair
