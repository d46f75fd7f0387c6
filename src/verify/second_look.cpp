#include "verify/second_look.h"

#include <algorithm>

#include "base/units.h"
#include "platform/error.h"
#include "platform/process.h"
#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

std::optional<FindingKey> key_of(const Finding& finding) {
  if (finding.kind != FindingKind::manifest_invalid && finding.kind != FindingKind::manifest_size) {
    return std::nullopt;
  }
  return FindingKey(StorePath::parse_or_top(finding.path), finding.kind);
}

std::optional<FindingKey> key_of(const Inventory& inventory, const Outcomes& outcomes,
                                 std::size_t blob) {
  const std::vector<Use>& uses = inventory.blobs[blob].uses;
  if (!outcomes[blob] || outcomes[blob]->status != engine::Outcome::Status::absent ||
      uses.empty()) {
    return std::nullopt;
  }
  return FindingKey(inventory.referrers[uses.front().referrer].path, FindingKind::missing);
}

}  // namespace

FindingKeys needing_second_look(const std::vector<Finding>& findings, const Inventory& inventory,
                                const Outcomes& outcomes) {
  FindingKeys keys;
  for (const Finding& finding : findings) {
    if (const auto key = key_of(finding)) {
      keys.insert(*key);
    }
  }
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (const auto key = key_of(inventory, outcomes, i)) {
      keys.insert(*key);
    }
  }
  return keys;
}

SecondLook::SecondLook(Path root, const FindingKeys& keys) : root_(std::move(root)) {
  for (const FindingKey& key : keys) {
    before_.emplace(key, examine(key.first));
  }
}

SecondLook::Identities SecondLook::examine(const StorePath& path) const {
  const auto identity = [](const std::optional<platform::FileInfo>& info) {
    return info ? std::optional(info->identity) : std::nullopt;
  };
  try {
    return {identity(platform::link_info_of(path.under(root_))),
            identity(platform::info_of(path.under(root_)))};
  } catch (const platform::Error&) {
    return {};
  }
}

bool SecondLook::may_be_half_written() const {
  return std::ranges::any_of(before_, [](const auto& entry) {
    const auto& [symlink, file] = entry.second;
    return file && file->size == 0 &&
           file->ctime_ns > platform::nanoseconds_since_1970() - kNanosPerSecond;
  });
}

FindingKeys SecondLook::unchanged() const {
  FindingKeys keys;
  for (const auto& [key, seen] : before_) {
    if (examine(key.first) == seen) {
      keys.insert(key);
    }
  }
  return keys;
}

StoreReport assess_confirmed_only(const Inventory& inventory, Outcomes& outcomes,
                                  const FindingKeys& confirmed, Unconfirmed why,
                                  bool has_matching_name) {
  using Status = engine::Outcome::Status;
  const bool is_late = why == Unconfirmed::out_of_time;
  const std::string detail =
      is_late ? "it looked missing or damaged, and there was no time to confirm that"
              : kStoreKeptChanging;
  const auto is_unconfirmed = [&](const std::optional<FindingKey>& key) {
    return key && !confirmed.contains(*key);
  };
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (is_unconfirmed(key_of(inventory, outcomes, i))) {
      outcomes[i] = {.status = is_late ? Status::not_reached : Status::unstable, .detail = detail};
    }
  }
  StoreReport report = assess(inventory, outcomes, has_matching_name);
  for (Finding& finding : report.findings) {
    if (is_unconfirmed(key_of(finding))) {
      finding = {is_late ? FindingKind::not_reached : FindingKind::unstable, finding.path, detail,
                 finding.models};
    }
  }
  sort_findings(report.findings);
  report.grade_models();
  return report;
}

}  // namespace blobcheck::verify
