#include "advice/remedy.h"

#include <algorithm>

#include "repair/in_place/overlay.h"
#include "repair/protection/layout.h"
#include "repair/staged_copy.h"

namespace blobcheck::advice {
namespace {

Remedy remedy_after(RepairFailure failed, bool has_origin, bool may_still_run, NextRepair next) {
  switch (failed) {
    case RepairFailure::none:
    case RepairFailure::temporary:
    case RepairFailure::origin_needs_plain_http:
      return Remedy::repair;
    case RepairFailure::denied:
      return next.has_more_rights ? Remedy::repair : Remedy::wait;
    case RepairFailure::no_room_for_copy:
      return Remedy::repair_in_place;
    case RepairFailure::origin_wants_login:
      // The application may have a login, but a registry also gives 401 for a model that it lacks.
      return may_still_run ? Remedy::wait : Remedy::refetch;
    case RepairFailure::origin_unreachable:
      if (has_origin && next.reaches_further) {
        return Remedy::repair;
      }
      [[fallthrough]];
    case RepairFailure::origin_lacks_blob:
    case RepairFailure::origin_has_bad_copy:
      return has_origin ? Remedy::wait : Remedy::refetch;
    case RepairFailure::other:
      break;
  }
  return Remedy::wait;
}

}  // namespace

bool blocks_a_download(const Finding& finding, const Blob& blob) {
  return finding.severity() == Severity::damage && finding.kind != FindingKind::missing &&
         !finding.quarantined_to && !blob.is_manifest && !blob.is_listed;
}

std::optional<RepairFailure> failure_of(const Finding& finding) {
  const auto action = std::ranges::find(finding.actions, Action::Kind::not_repaired, &Action::kind);
  return action == finding.actions.end() ? std::nullopt : std::optional(action->failure);
}

Remedy remedy_for(const repair::DamagedBlob& damaged, const Inventory& store,
                  const Invocation& invocation, NextRepair next) {
  const Finding& finding = *damaged.finding;
  const Blob& blob = store.blobs[damaged.blob];
  const bool has_origin = std::ranges::any_of(blob.uses, [&](const Use& use) {
    return store.referrers[use.referrer].origin().has_value();
  });
  const auto failed = failure_of(finding);
  if (!store.read_only_reason_for(blob).empty()) {
    return Remedy::refetch;
  }
  if (!failed && !has_origin && !finding.found_at && !finding.has_action(Action::Kind::planned) &&
      finding.kind != FindingKind::oversized && !invocation.has_protection_elsewhere &&
      !next.has_copy_elsewhere && !repair::has_protection(store, blob)) {
    return Remedy::refetch;
  }
  const bool may_still_run =
      blocks_a_download(finding, blob) && finding.kind != FindingKind::not_a_file;
  const Remedy remedy =
      remedy_after(failed.value_or(RepairFailure::none), has_origin, may_still_run, next);
  const bool can_turn_to_patching = !invocation.is_in_place && repair::can_be_patched(store, blob);
  if (remedy == Remedy::repair_in_place) {
    return can_turn_to_patching ? remedy : Remedy::wait;
  }
  const auto size =
      static_cast<std::uint64_t>(std::max<std::int64_t>(finding.declared_size.value_or(0), 0));
  if (remedy == Remedy::repair && can_turn_to_patching &&
      repair::lack_of_room_for_copy(store, blob, size > 0 ? size : finding.size.value_or(0))) {
    return Remedy::repair_in_place;
  }
  return remedy;
}

}  // namespace blobcheck::advice
