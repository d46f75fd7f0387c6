#pragma once

#include "repair/in_place/overlay.h"
#include "repair/options.h"

// The only writes into a blob's own file. What they overwrite is on the disk, in quarantine, first.
namespace blobcheck::repair {

// For an overlay that has the right digest. `finding` then says that it is repaired, and where the
// overwritten bytes are.
void apply_overlay(const WantedBlob& wanted, Overlay& overlay, Finding& finding,
                   const engine::Context& context, Wording wording);

// Puts overwritten bytes back, if what took their place is still there. That goes to quarantine.
void undo_overwrite(const Inventory& store, const QuarantinedFile& item, const StopCondition& stop,
                    Wording wording);

}  // namespace blobcheck::repair
