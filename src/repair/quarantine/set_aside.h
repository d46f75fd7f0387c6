#pragma once

#include "repair/options.h"
#include "repair/store_lock.h"
#include "verify/check.h"

namespace blobcheck::repair {

// Moves each selected, damaged blob that may be moved into quarantine, and says in its finding what
// was done or why not.
void set_damage_aside(const verify::CheckContext& context, verify::CheckResult& checked,
                      const Selection& selection, Unrepaired unrepaired, StoreLock& store_lock);

// When it starts, Ollama deletes every blob that no manifest references. A hard link in quarantine
// keeps the bytes, and takes no space until then.
//
// Links the unreferenced blobs that are at risk, and gives a note for the report, or nothing if
// there are none. For a caller that has the lock. Throws Failure.
std::optional<std::string> keep_unreferenced_blobs(
    const Inventory& whole, const std::function<bool(const platform::FileInfo&)>& is_at_risk,
    const std::string& why, bool is_dry_run, const StopCondition& stop);

// The same, for those that a manifest which is still damaged may have lost.
void keep_blobs_of_damaged_manifests(const verify::CheckContext& context,
                                     verify::CheckResult& checked, const Selection& selection,
                                     StoreLock& lock, bool is_dry_run);

}  // namespace blobcheck::repair
