#pragma once

#include <set>
#include <string>

#include "domain/inventory.h"
#include "domain/report.h"
#include "verify/assessment.h"
#include "engine/engine.h"
#include "verify/scope.h"

namespace blobcheck::verify {

// Checks one store, which its owner may be changing meanwhile.
class Checker {
 public:
  Checker(Inventory inventory, InventorySource reread, Scope scope, const Context& context);

  // Reads each blob that has no outcome yet, and tells how the store stands.
  StoreReport check();
  // Takes in changes to the manifests. Outcomes are kept, except for what was absent.
  void refresh();

  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  [[nodiscard]] const Outcomes& outcomes() const { return outcomes_; }
  // For a blob that was mended. With no outcome, it is read again.
  void set_outcome(std::size_t blob, std::optional<Outcome> outcome);
  Engine& engine() { return engine_; }

 private:
  // A file of metadata, and the kind of finding that rests on what it said.
  using Doubts = std::set<std::pair<std::string, FindingKind>>;

  void inspect_the_rest();
  [[nodiscard]] Doubts doubts_in(const StoreReport& report) const;
  void withdraw_unproven(StoreReport& report, const Doubts& steady);
  StoreReport assess_now();

  Inventory inventory_;
  InventorySource reread_;
  Scope scope_;
  Engine engine_;
  Outcomes outcomes_;
};

}  // namespace blobcheck::verify
