#include "verify/assessment.h"

#include <algorithm>
#include <unordered_map>

#include <set>
#include "base/text.h"
#include "base/units.h"
#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

void blame_wrong_sizes(const Inventory& inventory, const Blob& blob, std::uint64_t size,
                       std::vector<Finding>& findings) {
  for (const Use& use : blob.uses) {
    const Referrer& referrer = inventory.referrers[use.referrer];
    const bool is_asked_for = [&] {
      return use.declared_size && *use.declared_size != static_cast<std::int64_t>(size) &&
             (referrer.model.empty() ||
              std::any_of(inventory.models.begin(), inventory.models.end(),
                          [&](const Model& model) { return model.name == referrer.model; }));
    }();
    if (is_asked_for) {
      findings.push_back(
          {.kind = FindingKind::manifest_size,
           .path = referrer.path.shown(),
           .message = fmt::format(
               "it gives the size of {} as {} bytes, but that blob is intact and has {}", blob.path,
               *use.declared_size, size),
           .models =
               referrer.model.empty() ? std::vector<std::string>() : std::vector{referrer.model},
           .role = use.role,
           .digest = blob.digest,
           .size = size,
           .declared_size = use.declared_size});
    }
  }
}

void count_intact(const Inventory& inventory, const Blob& blob, const engine::Outcome& outcome,
                  StoreReport& report) {
  if (outcome.status == engine::Outcome::Status::verified) {
    ++report.blobs.verified;
    report.sealed += blob.plain && blob.plain->is_sealed ? 1U : 0U;
  } else {
    ++report.blobs.unchanged;
    const std::int64_t since = outcome.since_ns / kNanosPerSecond;
    report.unchanged_since = std::min(since, report.unchanged_since.value_or(since));
  }
  blame_wrong_sizes(inventory, blob, outcome.info.size(), report.findings);
  if (blob.uses.empty() && inventory.knows_every_use) {
    Finding& orphan = report.findings.emplace_back(inventory.finding_for(
        blob, FindingKind::orphan, "it is intact, but no manifest references it"));
    orphan.size = outcome.info.size();
  }
}

// A blob that matches its name shows that those under the same record are named by digests too.
using ProvenRecords = std::set<std::pair<StorePath, Algorithm>>;

ProvenRecords records_proven_needless(const Inventory& inventory, const Outcomes& outcomes) {
  ProvenRecords proven;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Blob& blob = inventory.blobs[i];
    if (blob.unreadable_record && outcomes[i] && outcomes[i]->is_intact()) {
      proven.emplace(blob.unreadable_record->path, blob.digest.algorithm);
    }
  }
  return proven;
}

void count_fault(std::optional<Finding> finding, StoreReport& report) {
  if (!finding) {
    return;
  }
  report.blobs.verified += finding->kind == FindingKind::edited ? 1U : 0U;
  report.blobs.damaged += finding->severity() == Severity::damage ? 1U : 0U;
  report.blobs.unverified += finding->severity() == Severity::unverified ? 1U : 0U;
  report.findings.push_back(std::move(*finding));
}

std::vector<ModelReport> tally_models(const Inventory& inventory, const Outcomes& outcomes) {
  std::vector<ModelReport> models;
  std::unordered_map<std::string_view, std::size_t> index_of;
  for (const Model& model : inventory.models) {
    index_of.emplace(model.name, models.size());
    models.push_back({model.name});
  }
  std::vector<const Blob*> last_counted(models.size());
  for (std::size_t i = 0; i < inventory.blobs.size(); ++i) {
    const Blob& blob = inventory.blobs[i];
    const bool is_intact =
        outcomes[i] && (outcomes[i]->is_intact() || outcomes[i]->has_edited_header());
    const std::uint64_t found_size = outcomes[i] ? outcomes[i]->info.size() : 0;
    for (const Use& use : blob.uses) {
      const auto found = index_of.find(inventory.referrers[use.referrer].model);
      if (found == index_of.end() || last_counted[found->second] == &blob) {
        continue;
      }
      last_counted[found->second] = &blob;
      ModelReport& model = models[found->second];
      ++model.blobs;
      model.intact_blobs += is_intact ? 1 : 0;
      const std::int64_t declared = use.declared_size.value_or(-1);
      model.size += is_intact || declared < 0 ? found_size : static_cast<std::uint64_t>(declared);
    }
  }
  std::sort(models.begin(), models.end(),
            [](const ModelReport& a, const ModelReport& b) { return a.name < b.name; });
  return models;
}

// One unreadable directory hides many blobs, and one manifest may serve many names.
void join_repeats(std::vector<Finding>& sorted) {
  std::size_t kept = 0;
  for (Finding& finding : sorted) {
    Finding* const last = kept == 0 ? nullptr : &sorted[kept - 1];
    if (last != nullptr && last->kind == finding.kind && last->path == finding.path &&
        last->digest == finding.digest &&
        (finding.kind == FindingKind::unreadable || last->message == finding.message)) {
      last->models.insert(last->models.end(), finding.models.begin(), finding.models.end());
      sort_unique(last->models);
    } else if (Finding& slot = sorted[kept++]; &slot != &finding) {
      slot = std::move(finding);
    }
  }
  sorted.resize(kept);
}

}  // namespace

bool is_still_guessed(const Inventory& inventory, const Outcomes& outcomes) {
  for (std::size_t i = 0; inventory.is_guessed && i < outcomes.size(); ++i) {
    if (outcomes[i] && outcomes[i]->is_intact() && !inventory.blobs[i].is_listed) {
      return false;
    }
  }
  return inventory.is_guessed;
}

void distrust_unread_manifests(const Inventory& inventory, Outcomes& outcomes) {
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (inventory.blobs[i].is_unread_manifest && outcomes[i] && outcomes[i]->is_intact()) {
      outcomes[i]->status = engine::Outcome::Status::unstable;
      outcomes[i]->detail = "one read of this manifest failed and another succeeded; check again";
    }
  }
}

StoreReport assess(const Inventory& inventory, const Outcomes& outcomes, bool has_matching_name) {
  const bool is_guessed = !has_matching_name && is_still_guessed(inventory, outcomes);
  const ProvenRecords needless = records_proven_needless(inventory, outcomes);
  StoreReport report{
      .path = inventory.root.string(), .kind = inventory.kind, .notes = inventory.notes};
  report.findings.reserve(inventory.findings.size() + inventory.blobs.size());
  report.findings.assign(inventory.findings.begin(), inventory.findings.end());
  for (std::size_t i = 0; i < inventory.blobs.size(); ++i) {
    const Blob& blob = inventory.blobs[i];
    if (!outcomes[i]) {
      continue;
    }
    if (outcomes[i]->is_intact()) {
      count_intact(inventory, blob, *outcomes[i], report);
    } else if (blob.unreadable_record &&
               needless.contains({blob.unreadable_record->path, blob.digest.algorithm})) {
      Blob proven = blob;
      proven.unreadable_record = nullptr;
      count_fault(diagnose(inventory, proven, *outcomes[i], is_guessed), report);
    } else {
      count_fault(diagnose(inventory, blob, *outcomes[i], is_guessed), report);
    }
  }
  sort_findings(report.findings);
  join_repeats(report.findings);
  report.models = tally_models(inventory, outcomes);
  report.grade_models();
  return report;
}

}  // namespace blobcheck::verify
