#include "domain/report.h"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace blobcheck {

BlobCounts& BlobCounts::operator+=(const BlobCounts& other) {
  verified += other.verified;
  unchanged += other.unchanged;
  damaged += other.damaged;
  unverified += other.unverified;
  return *this;
}

bool StoreReport::has_open(Severity severity) const {
  return std::any_of(findings.begin(), findings.end(),
                     [&](const Finding& finding) { return finding.is_open(severity); });
}

Verdict StoreReport::verdict() const {
  if (has_open(Severity::damage)) {
    return Verdict::damaged;
  }
  return has_open(Severity::unverified) ? Verdict::incomplete : Verdict::clean;
}

void StoreReport::grade_models() {
  std::unordered_set<std::string_view> damaged;
  std::unordered_set<std::string_view> doubtful;
  for (const Finding& finding : findings) {
    if (finding.is_open(Severity::damage)) {
      damaged.insert(finding.models.begin(), finding.models.end());
    } else if (finding.is_open(Severity::unverified)) {
      doubtful.insert(finding.models.begin(), finding.models.end());
    }
  }
  for (ModelReport& model : models) {
    if (damaged.contains(model.name)) {
      model.status = ModelStatus::damaged;
    } else if (doubtful.contains(model.name) || model.intact_blobs < model.blobs) {
      model.status = ModelStatus::unverified;
    } else {
      model.status = ModelStatus::ok;
    }
  }
}

// Shards that different releases checked get merged, so this rule must never change.
bool Shard::holds(const Digest& digest) const {
  return std::stoull(digest.hex.substr(0, 15), nullptr, 16) % count == index;
}

bool Report::complete() const {
  return errors.empty() && !stores.empty() &&
         std::none_of(stores.begin(), stores.end(), [](const StoreReport& store) {
           return store.has_open(Severity::unverified);
         });
}

Verdict Report::verdict() const {
  if (std::any_of(stores.begin(), stores.end(),
                  [](const StoreReport& store) { return store.has_open(Severity::damage); })) {
    return Verdict::damaged;
  }
  return complete() ? Verdict::clean : Verdict::incomplete;
}

StoreReport unchecked_store(const Path& root, const std::string& why) {
  return {.path = root.string(), .findings = {{FindingKind::not_reached, ".", why}}};
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"clean", "damaged", "incomplete"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(ModelStatus status) {
  constexpr std::array<std::string_view, 3> kNames{"ok", "damaged", "unverified"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace blobcheck
