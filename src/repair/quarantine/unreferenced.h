#pragma once

#include <functional>

#include "domain/messages/healing.h"
#include "domain/report.h"
#include "platform/file_info.h"
#include "repair/options.h"
#include "repair/store_lock.h"
#include "verify/checker.h"

namespace blobcheck::repair {

// At its start, Ollama deletes every blob that no manifest names. A hard link in quarantine keeps
// the bytes, and takes no room until then.

// Links the unreferenced blobs that are at risk. For a caller that has the lock. Throws Failure.
about_healing::KeptFromSweep keep_unreferenced_blobs(
    const Inventory& whole, const std::function<bool(const platform::FileInfo&)>& is_at_risk,
    const Message& why, bool is_dry_run, const StopCondition& stop, Wording wording);

// The same, for those that a manifest which is still damaged may have lost.
void keep_blobs_of_damaged_manifests(StoreReport& report, verify::Checker& checker, StoreLock& lock,
                                     bool is_dry_run, Wording wording);

}  // namespace blobcheck::repair
