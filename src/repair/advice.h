#pragma once

#include <string>
#include <vector>

#include "domain/inventory.h"
#include "domain/report.h"
#include "stores/store.h"

namespace blobcheck::repair {

// How the user ran blobcheck, as far as advised commands must repeat it.
struct Invocation {
  std::vector<std::string> options;
  std::vector<std::string> models;  // As typed; a store may have only some of them.
  std::vector<std::string> repair_options;
  bool has_run_repair = false;
  bool sources_failed = false;
};

// Gives the report its one course of action. Every step is safe to follow, in order.
void advise(StoreReport& report, const stores::Store& store, const Inventory& inventory,
            const Invocation& invocation);

}  // namespace blobcheck::repair
