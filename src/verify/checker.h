#pragma once

#include <mutex>
#include <optional>

#include "domain/report.h"
#include "engine/engine.h"
#include "stores/store.h"
#include "verify/assessment.h"
#include "verify/scope.h"

namespace blobcheck::verify {

// Checks one store, which its owner may be changing meanwhile. One thread works with it, and any
// other may take a snapshot.
class Checker {
 public:
  struct Snapshot {
    Inventory inventory;
    StoreReport report;
  };

  // `inventory` is a first reading of the store.
  Checker(stores::Store store, Inventory inventory, Scope scope, const engine::Context& context);

  // Begins no blob after that moment, and leaves the rest to `check`. True if none is left.
  bool read_until(StopCondition::Clock::time_point last_start);
  // Reads each blob that has no outcome yet, and tells how the store stands.
  StoreReport check();
  // Takes in changes to the manifests. An outcome is kept if its file has not changed since. False,
  // with no effect, if the call ran out of time for that.
  bool refresh();
  // What is known so far. It touches no file, and blames nothing that needs a second look.
  [[nodiscard]] Snapshot snapshot() const;

  [[nodiscard]] const stores::Store& store() const { return store_; }
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  [[nodiscard]] const Outcomes& outcomes() const { return outcomes_; }
  // For a blob that was mended; its `info` must be that of the file under its final name. With no
  // outcome, it is read again.
  void set_outcome(std::size_t blob, std::optional<engine::Outcome> outcome);
  engine::Engine& engine() { return engine_; }
  [[nodiscard]] const engine::Context& context() const { return engine_.context(); }

 private:
  [[nodiscard]] bool is_in_scope(const Blob& blob) const;
  void inspect_the_rest(std::optional<StopCondition::Clock::time_point> last_start);
  [[nodiscard]] bool still_holds(const Blob& blob, const engine::Outcome& outcome) const;
  StoreReport assess_now();
  StoreReport settle_doubts(StoreReport report);
  void add_totals(StoreReport& report) const;

  stores::Store store_;
  Scope scope_;
  engine::Engine engine_;
  mutable std::mutex mutex_;  // Held to change the two below, and by a snapshot.
  Inventory inventory_;
  Outcomes outcomes_;
};

}  // namespace blobcheck::verify
