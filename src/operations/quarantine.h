#pragma once

#include <optional>
#include <string>
#include <vector>

#include <chrono>
#include "domain/quarantine.h"
#include "operations/call.h"
#include "operations/runtime.h"
#include "stores/catalogue.h"

// None of these throws for a fault of the store: the report has it.
namespace blobcheck::operations {

struct QuarantineRequest {
  stores::Selection stores;
  // "sha256:<hex>", "sha256-<hex>", or 8 or more of the first digits. None means all.
  std::vector<std::string> digests;
  std::vector<Path> configured;  // With `stores.all`, these count too, where they exist.
  std::optional<std::chrono::nanoseconds> older_than;
  bool is_for_purge = false;  // A listing then takes the stores as that will.
};

QuarantineReport list_quarantine(const Runtime& runtime, const QuarantineRequest& request,
                                 const Call& call = {});

// These two refuse a selection in which several stores have files in quarantine, but for a purge
// of `stores.all`.
QuarantineReport restore_from_quarantine(const Runtime& runtime, const QuarantineRequest& request,
                                         const Call& call = {});
// With `agreed`, an earlier listing, it deletes nothing that the user has not seen there.
QuarantineReport purge_quarantine(const Runtime& runtime, const QuarantineRequest& request,
                                  const std::optional<QuarantineReport>& agreed = std::nullopt,
                                  const Call& call = {});

}  // namespace blobcheck::operations
