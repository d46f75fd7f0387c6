#include "verify/progress.h"

#include <set>

namespace blobcheck::verify {

void CheckProgress::store(std::size_t blob, const std::optional<engine::Outcome>& outcome) {
  verified_sizes_[blob].reset();
  other_outcomes_.erase(blob);
  if (!outcome) {
    return;
  }
  const bool needs_header = inventory_->blobs[blob].format && !outcome->passed_content_test;
  if (outcome->status == engine::Outcome::Status::verified && !needs_header) {
    verified_sizes_[blob] = outcome->info.size();
  } else {
    other_outcomes_.emplace(blob, *outcome);
  }
}

void CheckProgress::start_over(const Observations& known) {
  const std::lock_guard lock(mutex_);
  inventory_ = known.inventory;
  confirmed_ = known.confirmed;
  verified_sizes_.assign(inventory_->blobs.size(), std::nullopt);
  other_outcomes_.clear();
  for (std::size_t i = 0; i < known.outcomes.size(); ++i) {
    store(i, known.outcomes[i]);
  }
}

void CheckProgress::note_outcome(const Observations& known, std::size_t blob) {
  const std::lock_guard lock(mutex_);
  if (known.inventory == inventory_) {
    store(blob, known.outcomes[blob]);
  }
}

void CheckProgress::note_examinations(std::shared_ptr<const Examinations> examinations) {
  const std::lock_guard lock(mutex_);
  examinations_ = std::move(examinations);
}

void CheckProgress::note_change(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  changes_.push_back(finding);
}

CheckProgress::Snapshot CheckProgress::snapshot(const Scope& scope) const {
  const std::lock_guard lock(mutex_);
  Outcomes known(verified_sizes_.size());
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (verified_sizes_[i]) {
      known[i] = {.status = engine::Outcome::Status::verified, .passed_content_test = true};
      known[i]->info.identity.size = *verified_sizes_[i];
    } else if (scope.has(inventory_->blobs[i])) {
      known[i].emplace();
    }
  }
  for (const auto& [blob, outcome] : other_outcomes_) {
    known[blob] = outcome;
  }
  distrust_unread_manifests(*inventory_, known);
  StoreReport report =
      assess_confirmed_only(*inventory_, known, confirmed_, Unconfirmed::out_of_time, false);
  add_structure(report, *inventory_, known, *examinations_, scope);
  std::set<std::pair<std::string_view, FindingKind>> changed;
  for (const Finding& change : changes_) {
    changed.emplace(change.path, change.kind);
  }
  std::erase_if(report.findings, [&](const Finding& finding) {
    return changed.contains({finding.path, finding.kind});
  });
  report.findings.insert(report.findings.end(), changes_.begin(), changes_.end());
  return {inventory_, std::move(report)};
}

}  // namespace blobcheck::verify
