#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "domain/report.h"
#include "engine/engine.h"
#include "stores/store.h"
#include "verify/assessment.h"
#include "verify/doubts.h"
#include "verify/scope.h"
#include "verify/structure.h"

namespace blobcheck::verify {

engine::Target target_for(const Blob& blob);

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

  // Reads what the share allows, and leaves the rest to `check`. True if nothing is left.
  bool read(const engine::Share& share);
  // Reads each blob that has no outcome yet, and tells how the store stands.
  StoreReport check();
  // Takes in changes to the manifests. An outcome is kept if its file has not changed since. False,
  // with no effect, if the call ran out of time for that.
  bool refresh();
  // It is asked before any blob is read, and what it gives is taken in place of that.
  using Informant = std::function<std::optional<engine::Outcome>(const Blob&)>;
  void rely_on(Informant informant) { informant_ = std::move(informant); }
  // From the next `refresh` on.
  void read_with(stores::Substitutes substitutes) { substitutes_ = std::move(substitutes); }
  // The file records that `protect --to` kept. It reads the inventory again if there are any.
  void use_records(std::vector<Path> files);
  // Giving a file a name or taking one moves its change time, also under its other names.
  void note_renamed(const platform::FileInfo& file);
  // What is known so far. It touches no file, and blames nothing that needs a second look.
  [[nodiscard]] Snapshot snapshot() const;
  // For a blob that was moved or repaired, so that a snapshot tells of it.
  void note_change(const Finding& finding);

  [[nodiscard]] const stores::Store& store() const { return store_; }
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  [[nodiscard]] const Outcomes& outcomes() const { return outcomes_; }
  // For a blob that was repaired; its `info` must be that of the file under its final name. With no
  // outcome, it is read again.
  void set_outcome(std::size_t blob, std::optional<engine::Outcome> outcome);
  [[nodiscard]] const Scope& scope() const { return scope_; }
  engine::Engine& engine() { return engine_; }
  [[nodiscard]] const engine::Context& context() const { return engine_.context(); }

 private:
  [[nodiscard]] bool is_in_scope(const Blob& blob) const;
  using Suspicions = std::map<std::size_t, engine::Suspicion>;  // By a blob's place.
  Suspicions skim(const std::vector<std::size_t>& places);
  void inspect_the_rest(const engine::Share& share, const std::function<bool()>& may_read = {});
  void inspect_doubts_first(const engine::Share& share);
  bool forget_unread();
  std::optional<DoubtWatch> look_again(const Doubts& doubts);
  void note_steady(const DoubtWatch& watch);
  [[nodiscard]] bool still_holds(const Blob& blob, const engine::Outcome& outcome) const;
  StoreReport assess_now();
  StoreReport settle_doubts(StoreReport report);
  void add_structure_and_totals(StoreReport& report, const Outcomes& outcomes) const;

  stores::Store store_;
  Scope scope_;
  engine::Engine engine_;
  stores::Substitutes substitutes_;
  std::vector<Path> records_elsewhere_;
  Informant informant_;
  bool has_inspected_ = false;
  mutable std::mutex mutex_;  // Held to change those below, and by a snapshot.
  Inventory inventory_;
  Outcomes outcomes_;
  Doubts steady_;  // Those that a second look, which gave this inventory, has borne out.
  Examinations examinations_;
  std::vector<Finding> changes_;
};

}  // namespace blobcheck::verify
