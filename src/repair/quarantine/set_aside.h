#pragma once

#include "domain/report.h"
#include "repair/options.h"
#include "verify/checker.h"

namespace blobcheck::repair {

class StoreLock;

// Moves each damaged blob that may be moved into quarantine, and says in its finding what was done
// or why not. `lock` is for a caller that has one of its own for this store.
void set_damage_aside(StoreReport& report, verify::Checker& checker, Unrepaired unrepaired,
                      Wording wording, StoreLock* lock = nullptr);

}  // namespace blobcheck::repair
