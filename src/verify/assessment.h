#pragma once

#include <optional>
#include <vector>

#include "domain/inventory.h"
#include "domain/report.h"
#include "engine/outcome.h"

namespace blobcheck::verify {

// One for each blob of an inventory; nothing for a blob of another shard.
using Outcomes = std::vector<std::optional<engine::Outcome>>;

// The findings, counts and model statuses that follow from these outcomes. It touches no file.
StoreReport assess(const Inventory& inventory, const Outcomes& outcomes);

}  // namespace blobcheck::verify
