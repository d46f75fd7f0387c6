#include "verify/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/error.h"
#include "platform/paths.h"
#include "base/units.h"

namespace blobcheck::verify {
namespace {

using Status = Outcome::Status;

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

std::string where(const Ranges& ranges, std::uint64_t omitted) {
  if (ranges.size() == 1 && omitted == 0) {
    return fmt::format("{} at offset {}", format_size(ranges[0].length), ranges[0].offset);
  }
  return fmt::format("{}{} in {} places, the first at offset {}", omitted > 0 ? "over " : "",
                     format_size(total_length(ranges)), ranges.size() + omitted, ranges[0].offset);
}

void describe_zero_runs(Finding& finding, const Evidence& evidence) {
  finding.kind = FindingKind::zero_ranges;
  finding.ranges = evidence.zeros.runs;
  finding.ranges_omitted = evidence.zeros.runs_omitted;
  const Ranges bad = joined(evidence.bad_segments);
  const bool zeros_are_its_own =
      !bad.empty() && finding.ranges_omitted == 0 && without(bad, finding.ranges) == bad;
  const std::string zeros = where(finding.ranges, finding.ranges_omitted);
  finding.message =
      zeros_are_its_own
          ? fmt::format("the digest is wrong: the damage lies within {}, and not in its zeros ({})",
                        where(bad, 0), zeros)
          : fmt::format("the digest is wrong, and it has zeros ({}): a write was probably lost",
                        zeros);
}

void describe_mismatch(Finding& finding, const Evidence& evidence) {
  finding.kind = FindingKind::digest_mismatch;
  finding.message = "its bytes are not those that its digest names";
  finding.ranges = joined(evidence.bad_segments);
  if (finding.ranges.size() > kMaxListedRanges) {
    finding.ranges_omitted = finding.ranges.size() - kMaxListedRanges;
    finding.ranges.resize(kMaxListedRanges);
  }
  if (!finding.ranges.empty()) {
    finding.message += ": the damage lies within " + where(finding.ranges, finding.ranges_omitted);
  }
}

void describe_wrong_bytes(Finding& finding, const Blob& blob, const Outcome& outcome) {
  const Evidence& evidence = *outcome.evidence;
  const std::uint64_t size = outcome.info.size();
  const auto declared = contradicted_size(blob, size);
  finding.actual_digest = evidence.actual;
  if (size > 0 && evidence.zeros.all_zero) {
    finding.kind = FindingKind::zero_filled;
    finding.ranges = {{0, size}};
    finding.message = "every byte is zero: a write was interrupted";
  } else if (size == 0) {
    finding.kind = FindingKind::truncated;
    finding.message = "it is empty: a write was interrupted";
  } else if (declared && size < *declared) {
    finding.kind = FindingKind::truncated;
    finding.message = fmt::format("it ends after {} of {} bytes", size, *declared);
  } else if (declared) {
    finding.kind = FindingKind::oversized;
    finding.message = fmt::format("it has {} bytes, and should have {}", size, *declared);
  } else if (!evidence.zeros.runs.empty()) {
    describe_zero_runs(finding, evidence);
  } else {
    describe_mismatch(finding, evidence);
  }
  if (finding.ranges_omitted > 0) {
    finding.message +=
        fmt::format("; the report leaves out the last {} places", finding.ranges_omitted);
  }
  if (outcome.since_ns != 0) {
    finding.message += fmt::format(" (found at {}; the file has not changed since)",
                                   format_time(outcome.since_ns / kNanosPerSecond));
  }
}

std::optional<Finding> describe_absence(const Inventory& inventory, const Blob& blob) {
  const auto target = platform::link_target(inventory.path_to(blob.path));
  const std::string message =
      target ? fmt::format("it is a link to {}, which leads to no file", *target)
             : "it is not there";
  if (!blob.uses.empty()) {
    return inventory.finding_for(blob, FindingKind::missing, message);
  }
  if (target) {
    return Finding{FindingKind::stray, blob.path, message};
  }
  return std::nullopt;
}

Finding describe_closed_record(const Inventory& inventory, const Blob& blob) {
  const std::string obstacle = platform::obstacle_on(inventory.path_to(blob.closed_record));
  Finding finding{
      FindingKind::unreadable, platform::path_below(inventory.root, obstacle).value_or("."),
      fmt::format("it cannot be read, and only it can tell whether {} is damaged, or is "
                  "named by another hash than that of its bytes",
                  blob.path),
      inventory.models_of(blob)};
  finding.errno_name = platform::errno_name(EACCES);
  return finding;
}

Finding describe_error(const Inventory& inventory, const Blob& blob, int error) {
  const std::string path = inventory.path_to(blob.path);
  const std::string obstacle = error == EACCES ? platform::obstacle_on(path) : path;
  Finding finding = inventory.finding_for(blob, FindingKind::unreadable,
                                          "it cannot be read: " + platform::errno_text(error));
  if (obstacle != path) {
    finding = {FindingKind::unreadable, platform::path_below(inventory.root, obstacle).value_or("."),
               platform::Error("enter", obstacle, error).what(), finding.models};
  }
  finding.errno_name = platform::errno_name(error);
  return finding;
}

}  // namespace

bool only_differs_from_its_name(const Outcome& outcome) {
  return outcome.status == Status::wrong && outcome.info.size() > 0 &&
         !outcome.evidence->zeros.all_zero;
}

std::optional<Finding> diagnose(const Inventory& inventory, const Blob& blob,
                                const Outcome& outcome) {
  switch (outcome.status) {
    case Status::absent:
      return describe_absence(inventory, blob);
    case Status::not_a_file:
      return inventory.finding_for(
          blob, FindingKind::not_a_file,
          fmt::format("{} stands where this file should be", platform::describe(outcome.info.type)));
    case Status::unreadable:
      return describe_error(inventory, blob, outcome.error);
    default:
      break;
  }
  Finding finding = inventory.finding_for(blob, FindingKind::unstable, outcome.detail);
  finding.size = outcome.info.size();
  if (outcome.status == Status::not_reached) {
    finding.kind = FindingKind::not_reached;
    finding.message = "the run ended before it was checked" +
                      (outcome.detail.empty() ? "" : "; " + outcome.detail);
  } else if (outcome.status == Status::wrong && !blob.name_is_certain) {
    finding.kind = FindingKind::no_digest;
    finding.digest.reset();
    finding.message = "its name is not the hash of its content, and in this store need not be";
  } else if (inventory.is_guessed && only_differs_from_its_name(outcome)) {
    finding.kind = FindingKind::no_digest;
    finding.digest.reset();
    finding.message =
        "no file here was seen to match its name, so the names may be hashes of something else; "
        "if they are digests, say --kind generic";
  } else if (!blob.closed_record.empty() && only_differs_from_its_name(outcome)) {
    return describe_closed_record(inventory, blob);
  } else if (outcome.status == Status::wrong) {
    describe_wrong_bytes(finding, blob, outcome);
  }
  return finding;
}

}  // namespace blobcheck::verify
