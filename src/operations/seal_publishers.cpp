#include "operations/seal_publishers.h"

#include "base/shell.h"
#include "repair/protection/record_files.h"
#include "verify/undigested.h"

namespace blobcheck::operations {

bool PublisherSealer::lacks_publisher(const SealCandidate& candidate) {
  return !candidate.file.is_unfinished &&
         (!candidate.listed_digest || (candidate.is_in_own_list && !candidate.plain->provenance));
}

bool PublisherSealer::ask(const SealCandidate& candidate, const Screening& screening,
                          const engine::Outcome& outcome, std::optional<SealEntry>& entry) {
  using Fate = SealEntry::Fate;
  using Result = origin::Identity::Result;
  const StorePath& path = candidate.file.path;
  if (candidate.listed_digest && !outcome.is_intact() &&
      !(entry && entry->fate == Fate::renewed && updates_)) {
    entry = updates_ ? entry : std::nullopt;
    return !updates_;
  }
  UndigestedFile file = candidate.file;
  file.format = file.format.value_or(ModelFormat::companion);
  const origin::LocalFile local{
      path, candidate.file.format,
      outcome.evidence ? outcome.evidence->actual : candidate.listed_digest,
      screening.seen ? *screening.seen
                     : verify::examine(verify::question_about(inventory_, file), context_)};
  if (!local.digest || screening.is_forbidden || !local.seen->info.is_unchanged(outcome.info)) {
    return false;
  }

  const origin::Identity identity = identifier_.identify(local);
  // A list that the user saved may be the publisher's own.
  const bool is_ours = !outcome.is_intact() || candidate.plain->is_sealed;
  if (identity.result == Result::failed && is_ours) {
    entry = {path, Fate::refused,
             identity.detail + (local.is_model() ? "" : ". Seal it without --online")};
    return true;
  }
  if (identity.result == Result::differs && is_ours) {
    report_.warnings.push_back(
        fmt::format("{} has only a digest of its own: {}", path, identity.detail));
  }
  const bool is_damaged = identity.result == Result::damaged && is_ours;
  if (!identity.has_published_bytes() && !is_damaged) {
    return false;
  }

  const Digest digest = is_damaged ? identity.file->digest : *local.digest;
  const std::string damage = "it is a damaged copy of " + origin::describe(identity.file->where);
  if (digest.algorithm != Algorithm::sha256) {
    entry = {path, Fate::refused,
             damage + "; run `blobcheck repair` with the same --online or --repo"};
    return true;
  }
  if (is_damaged) {
    report_.entries.push_back(
        {path, Fate::refused,
         fmt::format("{}. The publisher's digest was recorded; run {}", damage,
                     shell_line({"blobcheck", "repair", inventory_.root.string()}))});
  } else if (!screening.fault.empty()) {
    report_.warnings.push_back(
        fmt::format("{} is as it was published, though {}", path, screening.fault));
  }
  if (digest != candidate.listed_digest) {
    entry = {.path = path,
             .fate = candidate.listed_digest ? Fate::renewed : Fate::sealed,
             .digest = digest,
             .earlier_digest = candidate.listed_digest,
             .size = outcome.info.size()};
  }
  FileIdentity recorded = outcome.info.identity;
  recorded.size = is_damaged ? identity.file->size : recorded.size;
  repair::set_record(records_, path, state::FileRecord::Role::plain_file, digest, recorded,
                     identity.file->where);
  ++report_.from_publishers;
  return true;
}

}  // namespace blobcheck::operations
