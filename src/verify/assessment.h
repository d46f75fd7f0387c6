#pragma once

#include <optional>
#include <vector>

#include "domain/inventory.h"
#include "domain/report.h"
#include "engine/outcome.h"

namespace blobcheck::verify {

// One for each blob of an inventory; nothing for a blob of another shard.
using Outcomes = std::vector<std::optional<engine::Outcome>>;

// Whether nothing shows yet that the names in a guessed store are digests.
bool is_still_guessed(const Inventory& inventory, const Outcomes& outcomes);

// A manifest that the store's reader could not use is not intact, whatever a later read says.
// Otherwise the blobs that it references would pass for checked.
void distrust_unread_manifests(const Inventory& inventory, Outcomes& outcomes);

// The findings, counts and model statuses that follow from these outcomes. It touches no file.
// `has_matching_name` says that a file without an outcome here was seen to match its name.
StoreReport assess(const Inventory& inventory, const Outcomes& outcomes,
                   bool has_matching_name = false);

}  // namespace blobcheck::verify
