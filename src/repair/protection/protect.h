#pragma once

#include <optional>

#include "domain/report.h"
#include "verify/checker.h"

namespace blobcheck::repair {

struct ProtectOptions {
  std::optional<Path> to;
  double parity_percent = 2;
};

// Keeps what it takes to repair the blobs that the check found sound. The report gets a note of
// what that costs and heals, and an error for what could not be written.
void protect_store(StoreReport& report, verify::Checker& checker, const ProtectOptions& options);

}  // namespace blobcheck::repair
