#include "operations/seal_judge.h"

#include <algorithm>

#include "base/shell.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "repair/protection/record_files.h"
#include "verify/content_check.h"
#include "verify/diagnosis.h"
#include "verify/undigested.h"

namespace blobcheck::operations {
namespace {

// A download that sets a file's size first leaves at least this when it stops early.
constexpr std::uint64_t kSuspectZeros = 64 * kKiB;

}  // namespace

std::string SealJudge::fault_of(const SealCandidate& candidate,
                                const verify::Examination& seen) const {
  const Finding finding = verify::judge_undigested(inventory_, candidate.file, &seen);
  if (finding.kind != FindingKind::suspect) {
    return finding.kind == FindingKind::no_digest ? "" : finding.message;
  }
  if (is_forced_) {
    return "";
  }
  return fmt::format("{}{}. If you know that it is intact, add --force", finding.message,
                     finding.tensors.empty() ? "" : ", in " + some_of(finding.tensors, 3));
}

Screening SealJudge::screen(const SealCandidate& candidate) const {
  if (const auto info = platform::info_if_known(inventory_.path_to(candidate.file.path))) {
    repair::wait_for_later_mtime(info->identity.mtime_ns, context_.stop);
  }
  Screening screening;
  if (candidate.file.format) {
    screening.seen = verify::examine(verify::question_about(inventory_, candidate.file), context_);
    screening.fault = fault_of(candidate, *screening.seen);
  }
  try {
    // The list would show the digest to whoever made the symlink.
    if (const Path path = inventory_.path_to(candidate.file.path); platform::link_target(path)) {
      (void)platform::open_guarded(path);
    }
  } catch (const platform::Error& error) {
    screening.is_forbidden = true;
    if (screening.fault.empty()) {
      screening.fault = error.message();
    }
  }
  return screening;
}

bool SealJudge::is_behind_dangling_symlink(const StorePath& path) const {
  const Path directory = inventory_.path_to(path.parent());
  return !path.parent().is_top() && !platform::is_directory(directory) &&
         (platform::link_target(directory) || is_behind_dangling_symlink(path.parent()));
}

std::string SealJudge::why_not_renewed(bool is_blank) const {
  const std::string repair = shell_line({"blobcheck", "repair", inventory_.root.string()});
  if (is_blank) {
    return fmt::format(
        "it is empty or all zeros, as after a power cut, so it keeps its digest. If you emptied "
        "it, delete its line from {}; otherwise run {}",
        stores::files::kListName, repair);
  }
  return fmt::format(
      "it is corrupt: its content has changed and its mtime has not, so it keeps its digest. If "
      "you changed it, `touch` it; otherwise run {}",
      repair);
}

SealEntry SealJudge::entry_for(const SealCandidate& candidate, const Screening& screening,
                               const engine::Outcome& outcome) const {
  using Fate = SealEntry::Fate;
  using Status = engine::Outcome::Status;
  const StorePath& path = candidate.file.path;
  // A dangling symlink may only wait for its drive.
  const bool is_gone = candidate.listed_digest && outcome.status == Status::absent &&
                       outcome.detail.empty() && !is_behind_dangling_symlink(path);
  if (outcome.status != Status::mismatch && !is_gone) {
    const Blob file{.path = path, .uses = candidate.file.uses};
    return {path, Fate::refused, verify::diagnose(inventory_, file, outcome).value().message};
  }
  if (candidate.listed_digest && candidate.plain->source == PlainFile::Source::sidecar) {
    return {path, Fate::refused,
            fmt::format("it does not match the publisher's digest in {}; if you changed it, give "
                        "it another name",
                        candidate.plain->list)};
  }
  if (candidate.listed_digest && !candidate.is_in_own_list) {
    return {path, Fate::refused,
            "it has changed or is missing, but its digest is in another list than this "
            "SHA256SUMS; update that list"};
  }
  if (is_gone) {
    return {.path = path, .fate = Fate::dropped, .earlier_digest = candidate.listed_digest};
  }
  const std::uint64_t size = outcome.info.size();
  const std::uint64_t zeros = size < kSuspectZeros && !candidate.listed_digest
                                  ? 0
                                  : verify::trailing_zeros(inventory_.path_to(path), context_);
  if (candidate.listed_digest &&
      !candidate.plain->is_modified(outcome.info.identity, zeros == size)) {
    return {path, Fate::refused, why_not_renewed(zeros == size)};
  }
  if (candidate.listed_digest && candidate.plain->is_in_doubt(outcome.info.identity)) {
    return {path, Fate::refused,
            "its record is lost, so it may be edited or corrupt. If you changed it, "
            "`touch` it; otherwise run `blobcheck repair --revert`"};
  }
  if (const auto& earlier = candidate.earlier_records;
      !earlier.empty() && std::ranges::count(earlier, outcome.evidence->actual.value(),
                                             &state::FileRecord::digest) == 0) {
    return {path, Fate::refused, why_not_renewed(false), earlier.front().digest};
  }
  if (!screening.fault.empty()) {
    return {path, Fate::refused, screening.fault};
  }
  if (screening.seen && !screening.seen->info.is_unchanged(outcome.info)) {
    return {path, Fate::refused, engine::kChangedWhileRead};
  }
  const bool has_judged_zeros =
      screening.seen && screening.seen->content && screening.seen->content->has_tensors;
  return {.path = path,
          .fate = candidate.listed_digest ? Fate::renewed : Fate::sealed,
          .digest = outcome.evidence->actual.value(),
          .earlier_digest = candidate.listed_digest,
          .size = size,
          .suspect_zeros = zeros < kSuspectZeros || has_judged_zeros ? 0 : zeros};
}

}  // namespace blobcheck::operations
