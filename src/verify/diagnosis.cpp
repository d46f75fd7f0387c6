#include "verify/diagnosis.h"

#include "base/units.h"
#include "domain/messages/blobs.h"
#include "domain/messages/files.h"

namespace blobcheck::verify {
namespace {

using about_blobs::Plain;
using engine::Outcome;

// The declared size, unless some manifest agrees with the file.
std::optional<std::uint64_t> contradicted_size(const Blob& blob, std::uint64_t size) {
  std::optional<std::uint64_t> declared;
  for (const Use& use : blob.uses) {
    if (use.declared_size && *use.declared_size >= 0) {
      if (static_cast<std::uint64_t>(*use.declared_size) == size) {
        return std::nullopt;
      }
      declared = declared.value_or(*use.declared_size);
    }
  }
  return declared;
}

about_blobs::Spread spread_of(const Ranges& ranges, std::uint64_t omitted) {
  return {ranges.front().offset, total_length(ranges), ranges.size(), omitted};
}

void describe_zero_runs(Finding& finding, const Evidence& evidence) {
  finding.kind = FindingKind::zero_ranges;
  finding.ranges = evidence.zeros.runs;
  finding.ranges_omitted = evidence.zeros.runs_omitted;
  about_blobs::ZeroRuns fact{spread_of(finding.ranges, finding.ranges_omitted)};
  const Ranges bad = joined(evidence.bad_segments);
  if (!bad.empty() && finding.ranges_omitted == 0 && without(bad, finding.ranges) == bad) {
    fact.damage_elsewhere = spread_of(bad, 0);
  }
  finding.message = fact;
}

void describe_mismatch(Finding& finding, const Evidence& evidence) {
  finding.kind = FindingKind::digest_mismatch;
  finding.ranges = joined(evidence.bad_segments);
  if (finding.ranges.size() > kMaxListedRanges) {
    finding.ranges_omitted = finding.ranges.size() - kMaxListedRanges;
    finding.ranges.resize(kMaxListedRanges);
  }
  about_blobs::Mismatch fact;
  if (!finding.ranges.empty()) {
    fact.damage = spread_of(finding.ranges, finding.ranges_omitted);
  }
  finding.message = fact;
}

void describe_wrong_bytes(Finding& finding, const Blob& blob, const Outcome& outcome) {
  const Evidence& evidence = *outcome.evidence;
  const std::uint64_t size = outcome.info.size();
  const auto declared = contradicted_size(blob, size);
  finding.actual_digest = evidence.actual;
  finding.has_wrong_digest = true;
  if (size > 0 && evidence.zeros.all_zero) {
    finding.kind = FindingKind::zero_filled;
    finding.ranges = {{0, size}};
    finding.message = Plain::all_zero;
  } else if (size == 0) {
    finding.kind = FindingKind::truncated;
    finding.message = Plain::empty;
  } else if (declared) {
    finding.kind = size < *declared ? FindingKind::truncated : FindingKind::oversized;
    finding.message = about_blobs::WrongLength{size, *declared};
  } else if (!evidence.zeros.runs.empty()) {
    describe_zero_runs(finding, evidence);
  } else {
    describe_mismatch(finding, evidence);
  }
  if (blob.plain && blob.plain->is_modified(outcome.info.identity, evidence.zeros.all_zero)) {
    finding.modified = true;
    // A save that was cut short leaves these, and the user is about to vouch for the file.
    if (finding.kind == FindingKind::zero_ranges) {
      finding.actions.push_back({Action::Kind::remark, finding.message});
    }
    finding.message = Verbatim{
        blob.plain->is_in_doubt(outcome.info.identity)
            ? "it no longer matches its digest. Its record in .blobcheck/file-records is lost, so "
              "this may be an edit or corruption"
            : "it was written to after its digest was recorded, and no longer matches it"};
  }
  if (outcome.since_ns != 0) {
    finding.message =
        about_blobs::FoundEarlier{finding.message, outcome.since_ns / kNanosPerSecond};
  }
}

std::optional<Finding> describe_absence(const Inventory& inventory, const Blob& blob,
                                        const Outcome& outcome) {
  const bool is_dangling_symlink = !outcome.detail.empty();
  if (!blob.uses.empty()) {
    return inventory.finding_for(blob, FindingKind::missing,
                                 is_dangling_symlink ? outcome.detail : Plain::absent);
  }
  if (is_dangling_symlink) {
    return Finding{FindingKind::stray, blob.path.text(), outcome.detail};
  }
  return std::nullopt;
}

Finding describe_closed_record(const Inventory& inventory, const Blob& blob) {
  return {.kind = FindingKind::unreadable,
          .path = blob.unreadable_record->path.shown(),
          .message = about_blobs::RecordIsClosed{blob.path},
          .models = inventory.models_of(blob),
          .error = blob.unreadable_record->error};
}

Finding describe_obstacle(const Inventory& inventory, const Blob& blob,
                          const engine::Obstacle& obstacle) {
  Finding finding =
      inventory.finding_for(blob, FindingKind::unreadable, about_blobs::Unreadable{obstacle.error});
  const StorePath place = StorePath::within(inventory.root, obstacle.path).value_or(StorePath());
  if (place != blob.path) {
    finding = {FindingKind::unreadable, place.shown(),
               platform::Error(platform::Operation::enter, obstacle.path, obstacle.error).message(),
               finding.models};
  }
  finding.error = obstacle.error;
  return finding;
}

}  // namespace

bool only_differs_from_its_name(const Outcome& outcome) {
  return outcome.status == Outcome::Status::wrong && outcome.info.size() > 0 &&
         !outcome.evidence->zeros.all_zero;
}

std::optional<Finding> diagnose(const Inventory& inventory, const Blob& blob,
                                const Outcome& outcome, bool is_guessed) {
  switch (outcome.status) {
    case Outcome::Status::absent:
      return describe_absence(inventory, blob, outcome);
    case Outcome::Status::not_a_file:
      return inventory.finding_for(blob, FindingKind::not_a_file,
                                   about_blobs::NotAFile{outcome.info.type});
    case Outcome::Status::unreadable:
      return describe_obstacle(inventory, blob, *outcome.obstacle);
    default:
      break;
  }
  Finding finding = inventory.finding_for(blob, FindingKind::unstable, outcome.detail);
  if (outcome.info.type == FileType::regular) {
    finding.size = outcome.info.size();
  }
  if (outcome.status == Outcome::Status::not_reached) {
    finding.kind = FindingKind::not_reached;
    finding.message = about_blobs::NotReached{outcome.detail};
  } else if (outcome.status == Outcome::Status::wrong && !blob.name_is_certain) {
    finding.kind = FindingKind::no_digest;
    finding.digest.reset();
    finding.message = Plain::name_need_not_be_digest;
  } else if (is_guessed && !blob.is_listed && only_differs_from_its_name(outcome)) {
    finding.kind = FindingKind::no_digest;
    finding.digest.reset();
    finding.message = Plain::no_name_matches;
  } else if (blob.unreadable_record && only_differs_from_its_name(outcome)) {
    return describe_closed_record(inventory, blob);
  } else if (outcome.status == Outcome::Status::wrong) {
    describe_wrong_bytes(finding, blob, outcome);
  }
  return finding;
}

}  // namespace blobcheck::verify
