#pragma once

#include <vector>

#include "domain/report.h"
#include "verify/checker.h"

namespace blobcheck::repair {

// A finding about a blob's own file, with that blob's place in the checker's inventory.
struct DamagedBlob {
  Finding* finding;
  std::size_t blob;
};

// The findings of the report that are about a blob of the inventory, and not yet repaired.
std::vector<DamagedBlob> damaged_blobs_in(StoreReport& report, const Inventory& inventory);

// Makes those of the inventory's `never_fetched` files blobs that are absent because they were
// moved.
Inventory with_quarantined_files(Inventory inventory);

// Says of each missing blob that has a copy in quarantine where that is.
void point_out_quarantined(StoreReport& report, const Inventory& inventory);

// Moves each damaged blob that may be moved into quarantine, and says in its finding what was done
// or why not. `holds_lock` tells whether the caller has already locked the store.
void set_damage_aside(StoreReport& report, const verify::Checker& checker, bool holds_lock);

}  // namespace blobcheck::repair
