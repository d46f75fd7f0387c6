#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "repair/options.h"
#include "repair/protection/protection_directories.h"
#include "repair/protection/retention.h"
#include "verify/checker.h"

namespace blobcheck::repair {

// What `protect` and `repair` put in the file records.

// Before `protect` reads anything, or a write just after it could leave the mtime that it records.
void wait_for_distinct_mtimes(const verify::Checker& checker);

// `manifests` are those with a current copy, and their `recorded_digest` is that copy's. With a
// `retention`, the records that it does not need are dropped. Throws Failure.
void record_protected_files(const verify::Checker& checker,
                            const std::vector<MetadataFile>& manifests,
                            ProtectionDirectories& directories,
                            const std::optional<Retention>& retention);

// A repair moves a file's mtime, so its next corruption would otherwise pass for an edit. A failure
// becomes a note of the report.
void record_repaired_files(StoreReport& report, const verify::Checker& checker,
                           const std::set<std::string>& written, StoreLock& lock, Wording wording);

}  // namespace blobcheck::repair
