#pragma once

#include <vector>

#include "repair/blob_repairer.h"

namespace blobcheck::repair {

// A file of metadata that its application cannot read at all.
struct UnreadableManifest {
  Finding finding;
  MetadataFile file;
};

// Each once.
std::vector<UnreadableManifest> unreadable_manifests_in(const StoreReport& report,
                                                        const Inventory& store);

// Puts back a copy of each that is selected, if every blob that the copy references is then intact.
// Gives the check after that.
verify::CheckResult restore_manifests(const verify::CheckContext& context,
                                      verify::CheckResult checked, const Selection& selection,
                                      BlobRepairer& repairer, const RepairOptions& options);

}  // namespace blobcheck::repair
