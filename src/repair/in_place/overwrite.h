#pragma once

#include <span>
#include <string>

#include "repair/in_place/overlay.h"
#include "repair/options.h"

// The only writes into a blob's own file. What they overwrite is on the disk, in quarantine, first.
namespace blobcheck::repair {

// A write failed, and some of the new bytes may be in the file.
class HalfPatched : public Refusal {
 public:
  explicit HalfPatched(const std::string& why)
      : Refusal(
            why + "; the file is no worse than it was, and a repair with --from-disk finishes it",
            RepairFailure::temporary) {}
};

// For an overlay that matches the digest. `finding` then says that it is repaired, and where the
// overwritten bytes are.
void apply_overlay(const WantedBlob& wanted, Overlay& overlay, Finding& finding,
                   const engine::Context& context);

// The last patch of this plain file, if no file record was made after it. It moved the file's
// mtime, as an edit does. Null if there is none.
const QuarantinedFile* interrupted_patch_of(const Blob& blob,
                                            std::span<const QuarantinedFile> quarantined);

// Whether each wrong byte of the file is one that this patch was about to overwrite. If so, the
// file holds nobody's work. The overlay must match the digest.
bool only_finishes(const QuarantinedFile& patch, const Inventory& store, Overlay& overlay);

// Puts overwritten bytes back, if what replaced them is still there. That goes to quarantine.
// Returns the warning of `mark_as_restored`.
std::string undo_overwrite(const Inventory& store, const QuarantinedFile& item,
                           const StopCondition& stop);

}  // namespace blobcheck::repair
