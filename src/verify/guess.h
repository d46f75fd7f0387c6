#pragma once

#include "domain/inventory.h"
#include "engine/engine.h"
#include "verify/assessment.h"

namespace blobcheck::verify {

// Whether some file of a guessed store matches its name. Where a finding depends on the answer, it
// also reads the files of other shards, so that every shard judges as a whole run would.
bool some_name_is_a_digest(const Inventory& inventory, const Outcomes& outcomes,
                           engine::Engine& engine);

// A blob that matches its name shows that those beside it are named by their digests too.
void drop_needless_closed_records(Inventory& inventory, const Outcomes& outcomes);

}  // namespace blobcheck::verify
