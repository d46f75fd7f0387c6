#include "domain/inventory.h"

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck {

std::optional<Origin> Referrer::origin() const {
  std::optional<Origin> complete = recovery ? recovery->origin : std::nullopt;
  if (complete && recovery->file_name_argument) {
    complete->address += percent_encoded(file.value().name);
  }
  return complete;
}

std::vector<Step> Referrer::refetch() const {
  std::vector<Step> steps = recovery ? recovery->refetch : std::vector<Step>();
  for (Step& step : steps) {
    if (recovery->file_name_argument) {
      step.command.at(*recovery->file_name_argument) = file.value().name;
    }
  }
  return steps;
}

std::optional<Step> Referrer::rescue() const {
  return recovery ? recovery->rescue : std::nullopt;
}

bool Inventory::is_empty() const {
  return !kind.empty() && blobs.empty() && undigested.empty() && models.empty() &&
         std::all_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.severity() == Severity::notice; });
}

std::vector<std::string> Inventory::models_of(const Blob& blob) const {
  std::vector<std::string> names;
  for (const Use& use : blob.uses) {
    if (!referrers[use.referrer].model.empty()) {
      names.push_back(referrers[use.referrer].model);
    }
  }
  sort_unique(names);
  return names;
}

std::optional<std::int64_t> Inventory::declared_size(const Blob& blob) {
  for (const Use& use : blob.uses) {
    if (use.declared_size) {
      return use.declared_size;
    }
  }
  return std::nullopt;
}

bool Inventory::may_hide_a_model(const Finding& finding) const {
  return finding.models.empty() && finding.severity() != Severity::notice &&
         !misplaced_files.contains(StorePath::parse_or_top(finding.path));
}

Finding Inventory::finding_for(const Blob& blob, FindingKind finding_kind,
                               std::string message) const {
  Finding finding{.kind = finding_kind,
                  .path = blob.path.text(),
                  .message = std::move(message),
                  .models = models_of(blob),
                  .digest = blob.digest,
                  .declared_size = declared_size(blob)};
  for (const Use& use : blob.uses) {
    if (finding.role.empty()) {
      finding.role = use.role;
    }
    if (const auto& file = referrers[use.referrer].file) {
      finding.files.push_back(*file);
    }
  }
  sort_unique(finding.files);
  return finding;
}

}  // namespace blobcheck
