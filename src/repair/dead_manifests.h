#pragma once

#include <optional>
#include <vector>

#include "repair/blob_repairer.h"

namespace blobcheck::repair {

// The file of metadata behind this finding, if its owner cannot read it at all.
std::optional<MetadataFile> dead_manifest_behind(const Finding& finding, const Inventory& store);

// Puts back a copy of each, if every blob that the copy names is then intact. `report` becomes the
// check after that.
void restore_manifests(StoreReport& report, verify::Checker& checker, BlobRepairer& repairer,
                       const RepairOptions& options, Wording wording);

}  // namespace blobcheck::repair
