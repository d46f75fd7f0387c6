#pragma once

#include "repair/options.h"
#include "repair/store_lock.h"
#include "verify/check.h"

namespace blobcheck::repair {

// Moves each selected, damaged blob that may be moved into quarantine, and says in its finding what
// was done or why not.
void set_damage_aside(const verify::CheckContext& context, verify::CheckResult& checked,
                      const Selection& selection, Unrepaired unrepaired, StoreLock& store_lock);

}  // namespace blobcheck::repair
