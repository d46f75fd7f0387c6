#pragma once

#include <memory>
#include <optional>
#include <string>

#include "domain/report.h"
#include "engine/engine.h"
#include "stores/store.h"
#include "verify/assessment.h"
#include "verify/examination.h"
#include "verify/scope.h"
#include "verify/second_look.h"

// Checks one store, which its application may be changing meanwhile.
namespace blobcheck::verify {

class CheckProgress;

// What stays the same through a check, and through a repair or `protect` that follows it.
struct CheckContext {
  const stores::Store& store;
  const Scope& scope;
  engine::Engine& engine;
  bool may_list_again = true;  // If not, the caller vouches that the inventory is current.
  bool is_part = false;        // The inventory lacks some of the store, and is never listed again.
  CheckProgress* progress = nullptr;  // May be null.

  [[nodiscard]] const StopCondition& stop() const { return engine.context().stop; }
  [[nodiscard]] bool can_list() const { return may_list_again && !is_part; }
  // Whether the inventory has every model, and the blobs that belong to none.
  [[nodiscard]] bool has_every_model() const {
    return !is_part && scope.models.empty() && store.is_whole();
  }
};

// What should be in a store, and what has been seen there so far.
struct Observations {
  std::shared_ptr<const Inventory> inventory;
  // May be empty. A check believes those that it is given, and reads the other blobs.
  Outcomes outcomes;
  FindingKeys confirmed;                             // By the second look that gave this inventory.
  std::shared_ptr<const Examinations> examinations;  // Of the last check. May be null.
};

struct CheckResult : Observations {
  StoreReport report;
};

// With nothing, the next check reads the blob. Threads may call this at once for different blobs.
void set_outcome(const CheckContext& context, Observations& known, std::size_t blob,
                 std::optional<engine::Outcome> outcome);

engine::Target target_for(const Blob& blob);
// For the engine, which keeps a resume cursor for each part of a store. Empty for all of it.
std::string name_of_part(const stores::Store& store, const Scope& scope);

// Narrows a listing of the store to the scope.
Observations start_with(const stores::Store& store, Inventory listing, const Scope& scope);

// Reads each blob that has no outcome, and reports how the store stands.
CheckResult check(const CheckContext& context, Observations known);

// Reads only what the share allows, for a call that divides its time among stores.
Observations read_share(const CheckContext& context, Observations known,
                        const engine::Share& share);
// Whether a check would have no blob left to read.
bool is_all_read(const Observations& known, const Scope& scope);

// Lists the store again, if the context allows it, and keeps the outcomes of the files that have
// not changed. Nothing if the call ran out of time for that.
std::optional<Observations> refresh(const CheckContext& context, const Observations& known);

}  // namespace blobcheck::verify
