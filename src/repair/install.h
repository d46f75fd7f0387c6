#pragma once

#include "repair/draft.h"
#include "repair/options.h"
#include "repair/staged_copy.h"

namespace blobcheck::repair {

// What `copy` needs beyond a repair.
struct Installation {
  // Where there are hard links, the copy keeps its own name too, and so outlasts the application's
  // pruning of a blob that no manifest references yet.
  bool keeps_copy = false;
  std::optional<platform::FileInfo> original;  // Nobody gets to read more than they could of this.
  std::vector<platform::FileInfo> directories_of_original;  // Nor does who cannot enter these.
  bool may_be_program = false;
  // The name is a link to the original, so nothing is lost with it, and quarantine must not get it.
  bool replaces_link = false;
};

// Gives the verified copy the blob's name, and those of its aliases. What stood there goes to
// quarantine. `finding` then says so, and that it is repaired.
void install(const WantedBlob& wanted, StagedCopy& copy, Finding& finding,
             const StopCondition& stop, const Installation& how = {});

// Replaces a file of metadata, which goes to quarantine, if it is still the one that was read.
void install_manifest(const Inventory& store, const MetadataFile& damaged, const std::string& bytes,
                      Finding& finding, const StopCondition& stop);

// Makes the blob's path a symlink to its target, which is intact. The rest is as above.
void install_symlink(const WantedBlob& wanted, Finding& finding, const StopCondition& stop,
                     const Installation& how = {});

}  // namespace blobcheck::repair
