#include "verify/doubts.h"

#include <algorithm>

#include "base/units.h"
#include "domain/messages/blobs.h"
#include "platform/error.h"
#include "platform/process.h"

namespace blobcheck::verify {
namespace {

std::optional<Doubt> doubt_behind(const Finding& finding) {
  if (finding.kind != FindingKind::manifest_invalid && finding.kind != FindingKind::manifest_size) {
    return std::nullopt;
  }
  return Doubt(StorePath::parse_or_top(finding.path), finding.kind);
}

std::optional<Doubt> doubt_behind(const Inventory& inventory, const Outcomes& outcomes,
                                  std::size_t blob) {
  const std::vector<Use>& uses = inventory.blobs[blob].uses;
  if (!outcomes[blob] || outcomes[blob]->status != engine::Outcome::Status::absent ||
      uses.empty()) {
    return std::nullopt;
  }
  return Doubt(inventory.referrers[uses.front().referrer].path, FindingKind::missing);
}

}  // namespace

Doubts doubts_in(const StoreReport& report, const Inventory& inventory, const Outcomes& outcomes) {
  Doubts doubts;
  for (const Finding& finding : report.findings) {
    if (const auto doubt = doubt_behind(finding)) {
      doubts.insert(*doubt);
    }
  }
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (const auto doubt = doubt_behind(inventory, outcomes, i)) {
      doubts.insert(*doubt);
    }
  }
  return doubts;
}

DoubtWatch::DoubtWatch(Path root, const Doubts& doubts) : root_(std::move(root)) {
  for (const Doubt& doubt : doubts) {
    before_.emplace(doubt, look_at(doubt.first));
  }
}

DoubtWatch::Identities DoubtWatch::look_at(const StorePath& path) const {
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

bool DoubtWatch::may_be_half_written() const {
  return std::any_of(before_.begin(), before_.end(), [](const auto& entry) {
    const std::optional<FileIdentity>& file = entry.second.target;
    return file && file->size == 0 &&
           file->ctime_ns > platform::nanoseconds_since_1970() - kNanosPerSecond;
  });
}

Doubts DoubtWatch::steady() const {
  Doubts doubts;
  for (const auto& [doubt, seen] : before_) {
    if (look_at(doubt.first) == seen) {
      doubts.insert(doubt);
    }
  }
  return doubts;
}

StoreReport assess_without_unproven(const Inventory& inventory, Outcomes& outcomes,
                                    const Doubts& steady, Unproven why) {
  using Status = engine::Outcome::Status;
  const bool is_late = why == Unproven::out_of_time;
  const Message detail = is_late ? about_blobs::Plain::no_time_for_second_look
                                 : about_blobs::Plain::store_kept_changing;
  const auto is_unproven = [&](const std::optional<Doubt>& doubt) {
    return doubt && !steady.contains(*doubt);
  };
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (is_unproven(doubt_behind(inventory, outcomes, i))) {
      outcomes[i] = {.status = is_late ? Status::not_reached : Status::unstable, .detail = detail};
    }
  }
  StoreReport report = assess(inventory, outcomes);
  for (Finding& finding : report.findings) {
    if (is_unproven(doubt_behind(finding))) {
      finding = {is_late ? FindingKind::not_reached : FindingKind::unstable, finding.path, detail,
                 finding.models};
    }
  }
  sort_findings(report.findings);
  report.grade_models();
  return report;
}

}  // namespace blobcheck::verify
