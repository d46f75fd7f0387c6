#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "verify/check.h"
#include "verify/structure.h"

namespace blobcheck::verify {

// A copy of what a running check or repair has learned, from which another thread can make a report
// if the work never returns. Any thread may call any of this, and none of it touches a file.
class CheckProgress {
 public:
  struct Snapshot {
    std::shared_ptr<const Inventory> inventory;
    StoreReport report;
  };

  explicit CheckProgress(const Observations& known) { start_over(known); }

  // The noted changes stay.
  void start_over(const Observations& known);
  // Ignored if `known` has another inventory than the last `start_over` gave.
  void note_outcome(const Observations& known, std::size_t blob);
  void note_examinations(std::shared_ptr<const Examinations> examinations);
  // For a file that was moved or repaired.
  void note_change(const Finding& finding);

  // It calls nothing intact that was not read, and blames nothing that needs a second look.
  [[nodiscard]] Snapshot snapshot(const Scope& scope) const;

 private:
  void store(std::size_t blob, const std::optional<engine::Outcome>& outcome);

  mutable std::mutex mutex_;
  std::shared_ptr<const Inventory> inventory_;
  // Nearly all blobs are verified, and a report needs only their sizes.
  std::vector<std::optional<std::uint64_t>> verified_sizes_;
  std::map<std::size_t, engine::Outcome> other_outcomes_;
  FindingKeys confirmed_;
  std::shared_ptr<const Examinations> examinations_ = std::make_shared<const Examinations>();
  std::vector<Finding> changes_;
};

}  // namespace blobcheck::verify
