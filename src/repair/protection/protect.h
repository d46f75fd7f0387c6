#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "domain/report.h"
#include "repair/options.h"
#include "repair/store_lock.h"
#include "verify/checker.h"

namespace blobcheck::repair {

struct ProtectedFile {
  StorePath path;
  std::optional<Digest> digest;  // Of a blob.
  bool is_new = false;
};

// Before the check, so that it sees what has decayed since the last `protect --to`.
void use_records_of_protection(verify::Checker& checker, const ProtectOptions& options);

// Keeps what it takes to repair the blobs that the check found intact. The report gets a note of
// what that costs and repairs, and an error for what could not be written.
std::vector<ProtectedFile> protect_store(StoreReport& report, verify::Checker& checker,
                                         const ProtectOptions& options);

}  // namespace blobcheck::repair
