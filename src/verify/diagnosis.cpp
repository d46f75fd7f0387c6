#include "verify/diagnosis.h"

#include "base/units.h"
#include "platform/error.h"
#include "verify/edited_header.h"

namespace blobcheck::verify {
namespace {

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

void note_omitted_ranges(Finding& finding) {
  if (finding.ranges_omitted > 0) {
    finding.message +=
        fmt::format("; the report leaves out the last {} ranges", finding.ranges_omitted);
  }
}

void describe_zero_runs(Finding& finding, const Evidence& evidence) {
  finding.kind = FindingKind::zero_ranges;
  finding.ranges = evidence.zeros.runs;
  finding.ranges_omitted = evidence.zeros.runs_omitted;
  const std::string zeros = describe_ranges(finding.ranges, finding.ranges_omitted);
  const Ranges bad = joined(evidence.bad_segments);
  if (!bad.empty() && finding.ranges_omitted == 0 && without(bad, finding.ranges) == bad) {
    finding.message =
        fmt::format("it is corrupt: the damage lies within {}, and not in its runs of zeros ({})",
                    describe_ranges(bad, 0), zeros);
    return;
  }
  finding.message =
      fmt::format("it is corrupt and has runs of zeros ({}), so a write was probably lost", zeros);
  note_omitted_ranges(finding);
}

void describe_mismatch(Finding& finding, const Evidence& evidence) {
  finding.kind = FindingKind::digest_mismatch;
  finding.ranges = joined(evidence.bad_segments);
  limit_ranges(finding);
  finding.message = "it is corrupt: its content does not match its digest";
  if (!finding.ranges.empty()) {
    finding.message +=
        "; the damage lies within " + describe_ranges(finding.ranges, finding.ranges_omitted);
  }
  note_omitted_ranges(finding);
}

// The digest may be the one at fault, so the user needs to know whose it is.
std::string source_of_digest(const Blob& blob) {
  if (!blob.plain) {
    return {};
  }
  if (blob.plain->source == PlainFile::Source::typed) {
    return " (the digest is the one that you gave)";
  }
  const Path& list = blob.plain->list;
  if (!blob.is_listed || list.empty() || list.filename() == std::string(kSealedListName)) {
    return {};
  }
  const Path directory = list.parent_path().filename();
  const Path name =
      directory.string().starts_with('.') ? directory / list.filename() : list.filename();
  return fmt::format(" (the digest is from {})", name.generic_string());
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
    finding.message = kAllZeroMessage;
  } else if (size == 0) {
    finding.kind = FindingKind::truncated;
    finding.message = kEmptyMessage;
  } else if (declared && size < *declared) {
    finding.kind = FindingKind::truncated;
    finding.message = fmt::format("it is truncated: it ends after {} of {} bytes", size, *declared);
  } else if (declared) {
    finding.kind = FindingKind::oversized;
    finding.message = fmt::format("it has {} bytes, but should have {}", size, *declared);
  } else if (!evidence.zeros.runs.empty()) {
    describe_zero_runs(finding, evidence);
  } else {
    describe_mismatch(finding, evidence);
    if (rests_on_sidecar_alone(blob) && finding.ranges.empty()) {
      finding.message = "it does not match its digest, so it is corrupt or is another model";
    }
  }
  if (blob.plain && blob.plain->is_modified(outcome.info.identity, evidence.zeros.all_zero)) {
    finding.modified = true;
    // A save that was cut short leaves these, and the user is about to vouch for the file.
    if (finding.kind == FindingKind::zero_ranges) {
      finding.actions.push_back({Action::Kind::remark, finding.message});
    }
    finding.message = "it was written to after its digest was recorded, and no longer matches it";
    if (blob.plain->is_in_doubt(outcome.info.identity)) {
      finding.message =
          "it no longer matches its digest. Its record in .blobcheck/file-records is lost, so this "
          "may be an edit or corruption";
    }
  }
  finding.message += source_of_digest(blob);
  if (outcome.since_ns != 0) {
    finding.message += fmt::format(" (found at {}; the file has not changed since)",
                                   format_time(outcome.since_ns / kNanosPerSecond));
  }
}

std::optional<Finding> describe_absence(const Inventory& inventory, const Blob& blob,
                                        const Outcome& outcome) {
  const bool is_dangling_symlink = !outcome.detail.empty();
  if (!blob.uses.empty()) {
    return inventory.finding_for(
        blob, FindingKind::missing,
        is_dangling_symlink ? std::string(outcome.detail) : "the file does not exist");
  }
  if (is_dangling_symlink) {
    return Finding{FindingKind::stray, blob.path.text(), outcome.detail};
  }
  return std::nullopt;
}

Finding describe_unreadable_record(const Inventory& inventory, const Blob& blob) {
  return {.kind = FindingKind::unreadable,
          .path = blob.unreadable_record->path.shown(),
          .message = fmt::format("it cannot be read. Without it, blobcheck cannot tell whether {} "
                                 "is corrupt or is just named after another kind of hash",
                                 blob.path),
          .models = inventory.models_of(blob),
          .error = blob.unreadable_record->error};
}

Finding describe_obstacle(const Inventory& inventory, const Blob& blob,
                          const engine::Obstacle& obstacle) {
  Finding finding = inventory.finding_for(blob, FindingKind::unreadable,
                                          "it cannot be read: " + obstacle.error.text);
  const StorePath path = StorePath::within(inventory.root, obstacle.path).value_or(StorePath());
  if (path != blob.path) {
    finding = {FindingKind::unreadable, path.shown(),
               platform::Error(platform::Operation::enter, obstacle.path, obstacle.error).message(),
               finding.models};
  }
  finding.error = obstacle.error;
  return finding;
}

}  // namespace

std::string describe_ranges(const Ranges& ranges, std::uint64_t omitted) {
  const std::string size = format_size(total_length(ranges));
  if (ranges.size() == 1 && omitted == 0) {
    return fmt::format("{} at offset {}", size, ranges.front().offset);
  }
  return fmt::format("{}{} in {} ranges, the first at offset {}", omitted > 0 ? "over " : "", size,
                     ranges.size() + omitted, ranges.front().offset);
}

void limit_ranges(Finding& finding) {
  if (finding.ranges.size() > kMaxListedRanges) {
    finding.ranges_omitted = finding.ranges.size() - kMaxListedRanges;
    finding.ranges.resize(kMaxListedRanges);
  }
}

bool rests_on_sidecar_alone(const Blob& blob) {
  return blob.plain && blob.plain->source == PlainFile::Source::sidecar && blob.plain->provenance &&
         blob.plain->recorded.empty() && blob.format && blob.format != ModelFormat::companion;
}

bool only_differs_from_its_name(const Outcome& outcome) {
  return outcome.status == Outcome::Status::mismatch && outcome.info.size() > 0 &&
         !outcome.evidence->zeros.all_zero;
}

std::optional<Finding> diagnose(const Inventory& inventory, const Blob& blob,
                                const Outcome& outcome, bool is_guessed) {
  switch (outcome.status) {
    case Outcome::Status::absent:
      return describe_absence(inventory, blob, outcome);
    case Outcome::Status::not_a_file:
      return inventory.finding_for(
          blob, FindingKind::not_a_file,
          fmt::format("it should be a file, but is {}", with_article(outcome.info.type)));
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
    finding.message = "the run ended before it was checked";
    if (!outcome.detail.empty()) {
      finding.message += "; " + outcome.detail;
    }
  } else if (outcome.status == Outcome::Status::mismatch && !blob.name_is_certain) {
    finding.kind = FindingKind::no_digest;
    finding.digest.reset();
    finding.message =
        "its name is not the hash of its content, which this kind of store allows, so it cannot be "
        "verified";
  } else if (is_guessed && !blob.is_listed && only_differs_from_its_name(outcome)) {
    finding.kind = FindingKind::no_digest;
    finding.digest.reset();
    finding.message =
        "no file here was found to match its name, so the names may be hashes of something else. "
        "If they are digests, run again with --kind generic";
  } else if (blob.unreadable_record && only_differs_from_its_name(outcome)) {
    return describe_unreadable_record(inventory, blob);
  } else if (outcome.has_edited_header()) {
    finding.kind = FindingKind::edited;
    finding.message =
        "its header was edited, as SwarmUI does, so it no longer has the published digest. Its "
        "tensor data is the publisher's";
  } else if (awaits_tensor_hash(blob, outcome)) {
    finding.kind = FindingKind::not_reached;
    finding.message =
        "it does not match its digest, and the run ended before it could tell an edited header "
        "from damage";
  } else if (outcome.status == Outcome::Status::mismatch) {
    describe_wrong_bytes(finding, blob, outcome);
  }
  return finding;
}

}  // namespace blobcheck::verify
