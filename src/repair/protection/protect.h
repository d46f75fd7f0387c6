#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/units.h"
#include "domain/report.h"
#include "repair/options.h"
#include "repair/store_lock.h"
#include "verify/check.h"

namespace blobcheck::repair {

// A larger blob gets parity.
constexpr std::uint64_t kLargestCopy = kMiB;

struct ProtectedFile {
  StorePath path;
  std::optional<Digest> digest;  // Of a blob.
  bool is_new = false;
};

// Keeps what it takes to repair the blobs that the check found intact. The report gets a note of
// what that costs and repairs, and an error for what could not be written. With --to, the
// store should have been read `with_records_from` that directory.
std::vector<ProtectedFile> protect_store(const verify::CheckContext& context,
                                         verify::CheckResult& checked,
                                         const ProtectOptions& options);

}  // namespace blobcheck::repair
