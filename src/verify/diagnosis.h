#pragma once

#include <optional>

#include "domain/inventory.h"
#include "engine/outcome.h"

namespace blobcheck::verify {

constexpr const char* kAllZeroMessage = "every byte is zero, because a write was interrupted";
constexpr const char* kEmptyMessage = "it is empty, because a write was interrupted";
constexpr const char* kStoreKeptChanging = "the store kept changing while this file was checked";

// "256 KiB at offset 4096". There is at least one range.
std::string describe_ranges(const Ranges& ranges, std::uint64_t omitted);

// Keeps the first kMaxListedRanges, and counts the rest.
void limit_ranges(Finding& finding);

// The one finding for a blob that is not intact: the first kind that fits.
// Nothing for a file that is gone and that nothing needs.
std::optional<Finding> diagnose(const Inventory& inventory, const Blob& blob,
                                const engine::Outcome& outcome, bool is_guessed);
inline std::optional<Finding> diagnose(const Inventory& inventory, const Blob& blob,
                                       const engine::Outcome& outcome) {
  return diagnose(inventory, blob, outcome, inventory.is_guessed);
}

// Whether a wrong file would look just the same if it were intact and named by some other hash.
// Runs of zeros prove nothing, since archives and weights have their own.
bool only_differs_from_its_name(const engine::Outcome& outcome);

// A model whose sidecar names its digest and its origin, and that was never seen to match.
bool rests_on_sidecar_alone(const Blob& blob);

}  // namespace blobcheck::verify
