#include "verify/undigested.h"

#include "base/shell.h"
#include "base/text.h"
#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

using Shape = formats::Structure::Shape;

void set_fault(Finding& finding, FindingKind kind, std::string message) {
  finding.kind = kind;
  finding.message = std::move(message);
}

// llama.cpp's names count from 1 and its headers from 0, but other programs' names count from 0.
bool is_named_as_other_part(const std::string& name, const formats::Structure& structure) {
  constexpr std::size_t kDigits = 5;
  const std::size_t of = name.rfind(fmt::format("-of-{:05}.", structure.split_count));
  if (structure.split_count <= 1 || of == std::string::npos || of < kDigits) {
    return false;
  }
  const auto number = parse_count(std::string_view(name).substr(of - kDigits, kDigits));
  return number && *number != structure.split_number && *number != structure.split_number + 1;
}

// Sets the kind and the message, unless nothing speaks against the file.
void describe_structure(Finding& finding, const UndigestedFile& file, const Examination& seen) {
  const formats::Structure& structure = seen.structure;
  if (structure.shape == Shape::no_model && !file.is_surely_model) {
    return;
  }
  if (file.format == ModelFormat::companion || (file.layout && file.layout->tensors.size() < 2)) {
    // One tensor alone may be all zeros, or empty.
    if (!structure.fault.empty()) {
      const bool is_cut = structure.shape == Shape::truncated;
      set_fault(finding, is_cut ? FindingKind::truncated : FindingKind::malformed, structure.fault);
    }
  } else if (seen.info.size() == 0) {
    set_fault(finding, FindingKind::truncated, kEmptyMessage);
  } else if (seen.leading_zeros == seen.info.size()) {
    set_fault(finding, FindingKind::zero_filled, kAllZeroMessage);
    finding.ranges = {{0, seen.leading_zeros}};
  } else if (file.is_recorded && !structure.is_unloadable) {
    return;
  } else if (structure.shape == Shape::truncated) {
    set_fault(finding, FindingKind::truncated, structure.fault);
  } else if (structure.shape == Shape::oversized) {
    set_fault(finding, FindingKind::oversized, structure.fault);
  } else if (!structure.fault.empty()) {
    set_fault(finding, FindingKind::malformed, structure.fault);
  } else if (seen.leading_zeros > 0 && !file.layout) {
    set_fault(finding, FindingKind::malformed,
              "it begins with zeros, because a write was interrupted");
  } else if (is_named_as_other_part(file.path.name(), structure)) {
    set_fault(
        finding, FindingKind::malformed,
        fmt::format("it holds part {} of its model, not the one that its name says: the wrong "
                    "part was saved under this name",
                    structure.split_number + 1));
  }
}

void describe_content(Finding& finding, const Content& content) {
  const formats::ContentFaults& faults = content.faults;
  if (!content.broken_structure.empty()) {
    set_fault(finding, FindingKind::malformed, content.broken_structure);
    return;
  }
  if (faults.empty()) {
    return;
  }

  finding.tensors = faults.tensors;
  finding.ranges = faults.all_ranges();
  if (!faults.failed_checksums.empty()) {
    set_fault(finding, FindingKind::malformed,
              fmt::format("it is corrupt: the zip archive's own checksums fail for {}",
                          describe_ranges(finding.ranges, 0)));
  } else {
    std::vector<std::string> signs;
    if (!faults.holes.empty()) {
      signs.push_back(
          fmt::format("zeros cut across the rows of its tensors ({}), as after a lost "
                      "write or an interrupted download",
                      describe_ranges(faults.holes, 0)));
    }
    if (!faults.nans.empty()) {
      signs.push_back(
          fmt::format("its weights have NaN (within {}), from damaged bytes or a failed "
                      "training run, merge or conversion",
                      describe_ranges(faults.nans, 0)));
    }
    set_fault(finding, FindingKind::suspect, "it looks corrupt: " + join(signs, "; and "));
  }
  limit_ranges(finding);
}

void add_cure(Finding& finding, const std::string& cure) {
  if (!cure.empty()) {
    finding.message += ". " + cure;
    finding.has_own_cure = true;
  }
}

void describe_examined(Finding& finding, const UndigestedFile& file, const Examination& seen) {
  const formats::Structure& structure = seen.structure;
  finding.size = seen.info.size();
  // A download that is in progress may not have put anything under this name yet.
  if (file.kind != FindingKind::unstable || seen.info.size() > 0) {
    describe_structure(finding, file, seen);
  }
  if (finding.severity() == Severity::damage) {
    if (structure.declared_size) {
      finding.declared_size = static_cast<std::int64_t>(*structure.declared_size);
      finding.tensors = structure.damaged_tensors;
    }
    const bool is_cut_or_blank = finding.kind == FindingKind::truncated || seen.leading_zeros > 0;
    add_cure(finding, !file.cure.empty() && (is_cut_or_blank || file.is_unfinished)
                          ? file.cure
                          : structure.cure);
    return;
  }

  if (file.kind == FindingKind::unstable) {
    set_fault(finding, FindingKind::unstable, "its download is in progress");
  } else if (seen.content && !seen.content->failure) {
    describe_content(finding, *seen.content);
  }
  if (file.is_unfinished) {
    if (finding.kind == FindingKind::no_digest || finding.kind == FindingKind::not_checked) {
      set_fault(finding, FindingKind::suspect, "its download did not finish");
    }
    add_cure(finding, file.cure);
  }
}

const char* what_was_checked(const Examination* seen) {
  if (seen != nullptr && seen->content && seen->content->has_tensors) {
    return "its weights show no sign of damage, but only a digest can show that they are intact";
  }
  if (seen != nullptr && seen->structure.shape == Shape::intact) {
    return "its header matches its length, but with no digest its weights were not checked";
  }
  return "it has no digest, and its format does not show whether it is complete";
}

// Null if the file was read as far as it had to be.
const engine::Outcome* failure_to_read(const UndigestedFile& file, const Examination* seen) {
  static const engine::Outcome kNotReached{};
  if (seen == nullptr || seen->failure) {
    return seen == nullptr ? &kNotReached : &*seen->failure;
  }
  if (!seen->content || !seen->content->failure || file.is_unfinished) {
    return nullptr;
  }
  // Nobody asked about a file that only gets a notice, so its header will do.
  const engine::Outcome& failure = *seen->content->failure;
  const bool can_do_without = file.kind == FindingKind::not_checked &&
                              failure.status == engine::Outcome::Status::not_reached;
  return can_do_without ? nullptr : &failure;
}

bool has_weak_match(const Finding& finding, const Examination* seen, Content::WeakMatch wanted) {
  return (finding.kind == FindingKind::no_digest || finding.kind == FindingKind::not_checked) &&
         seen != nullptr && seen->content && !seen->content->failure &&
         seen->content->weak_match == wanted;
}

}  // namespace

Question question_about(const Inventory& inventory, const UndigestedFile& file) {
  const ModelFormat format = file.format.value();
  return {.path = inventory.path_to(file.path),
          .format = format,
          .counts_zeros = !is_ambiguous(format) || file.is_surely_model,
          .layout = file.layout};
}

Finding judge_undigested(const Inventory& inventory, const UndigestedFile& file,
                         const Examination* seen) {
  const Blob stand_in{.path = file.path, .uses = file.uses};
  Finding finding = inventory.finding_for(stand_in, file.kind, file.message);
  if (!file.format) {
    finding.has_own_cure = !file.cure.empty();
  } else if (const engine::Outcome* const failure = failure_to_read(file, seen)) {
    finding = diagnose(inventory, stand_in, *failure).value();
    // It was there when its directory was listed. A dangling symlink has a detail.
    if (finding.kind == FindingKind::missing && failure->detail.empty()) {
      set_fault(finding, FindingKind::unstable, kStoreKeptChanging);
    }
  } else if (seen->structure.is_lfs_pointer && file.may_be_lfs_pointer) {
    const Path path = inventory.path_to(file.path);
    set_fault(
        finding, FindingKind::not_checked,
        fmt::format("{} is a Git LFS pointer, not the model itself. To download the model, run {}",
                    path, shell_line({"git", "-C", path.parent_path().string(), "lfs", "pull"})));
  } else {
    describe_examined(finding, file, *seen);
  }
  if (finding.message.empty()) {
    finding.message = what_was_checked(seen);
  }
  finding.digest.reset();
  return finding;
}

bool is_vouched_for(const Finding& finding, const Examination* seen) {
  return has_weak_match(finding, seen, Content::WeakMatch::matches);
}

std::optional<Finding> weak_mismatch_of(const Finding& finding, const Examination* seen) {
  if (!has_weak_match(finding, seen, Content::WeakMatch::differs)) {
    return std::nullopt;
  }
  return Finding{
      FindingKind::manifest_quirk, finding.path,
      fmt::format("it does not match the hash in its {}. That may be corruption, but some "
                  "programs compute that hash in another way, or convert a file and keep it",
                  seen->structure.has_weak_digest ? "header" : "name"),
      finding.models};
}

}  // namespace blobcheck::verify
