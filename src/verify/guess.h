#pragma once

#include "domain/inventory.h"
#include "verify/assessment.h"
#include "engine/engine.h"

namespace blobcheck::verify {

// Whether some file of a guessed store matches its name. Where a finding depends on the answer, it
// also reads the files of other shards, so that every shard judges as a whole run would.
bool some_name_is_a_digest(const Inventory& inventory, const Outcomes& outcomes, Engine& engine);

}  // namespace blobcheck::verify
