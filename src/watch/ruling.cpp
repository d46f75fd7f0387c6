// What a WatchedStore says of an open of one of its blobs.
#include "domain/messages/watching.h"
#include "watch/watched_store.h"

namespace blobcheck::watch {
namespace {

// An open that comes this soon after a failed try does not get another.
constexpr std::chrono::seconds kBetweenTriesForOpens{1};
// A wait for the lock takes five seconds, so these last for the usual deadline.
constexpr std::size_t kMostPassingFailures = 24;

// A new name or new rights move only the change time. While we repair it, all else moves too.
bool still_concerns(const Concern& concern, const TrackedBlob& blob) {
  if (!concern.is_from_judgement || !blob.judgement || concern.is_repaired) {
    return false;
  }
  platform::FileInfo judged = blob.judgement->outcome.info;
  judged.identity.ctime_ns = blob.file->identity.ctime_ns;
  return blob.file->is_unchanged(judged) ||
         (concern.is_being_repaired && blob.file->is_same_file(judged));
}

bool shows_wrong_bytes(const Finding& finding) {
  return finding.severity() == Severity::damage ||
         finding.message == Message(about_watching::Plain::wrong_but_being_written);
}

bool deserves_a_try(const Concern& concern, const HeldOpen& open) {
  if (concern.is_spared && concern.as_left) {
    return false;
  }
  return concern.is_being_repaired || concern.last_try_ended < open.since - kBetweenTriesForOpens ||
         (concern.passing_failures > 0 && concern.passing_failures < kMostPassingFailures);
}

// A file system soon gives the inode number of a deleted file to a new one.
bool has_failed_before(const TrackedBlob& blob, const HeldOpen& open) {
  return blob.failure && blob.failure->file.inode == open.file.identity.inode &&
         open.birth_ns <= blob.failure->file.ctime_ns;
}

std::optional<std::uint64_t> size_it_lacks(const Blob& listed, const TrackedBlob& blob,
                                           std::uint64_t size) {
  // A manifest may be wrong, and the size of a file that verified cannot.
  std::optional<FileIdentity> verified = blob.last_intact;
  if (listed.plain && !listed.plain->recorded.empty()) {
    verified = listed.plain->recorded.front();
  }
  if (verified) {
    return verified->size == size ? std::nullopt : std::optional(verified->size);
  }
  std::set<std::uint64_t> right;
  for (const Use& use : listed.uses) {
    if (use.declared_size >= 0) {
      right.insert(static_cast<std::uint64_t>(*use.declared_size));
    }
  }
  return right.empty() || right.contains(size) ? std::nullopt : std::optional(*right.begin());
}

Message evidence_against(const Blob& listed, const TrackedBlob& blob, const PendingOpen& pending) {
  const HeldOpen& open = pending.held;
  if (pending.is_all_zero == true) {
    return Verbatim{"it holds only zeros"};
  }
  if (const auto right = size_it_lacks(listed, blob, open.file.size())) {
    return Verbatim{fmt::format("it has {} bytes and should have {}", open.file.size(), *right)};
  }
  if (has_failed_before(blob, open)) {
    return Verbatim{
        blob.failure->had_wrong_bytes
            ? "it had the wrong content when it was last read, and has not verified since"
            : "its last check failed, and it has not verified since"};
  }
  return {};
}

}  // namespace

bool WatchedStore::may_refuse(const TrackedBlob& blob) const {
  const Blob& listed = view_.inventory->blobs[blob.index];
  return listed.name_is_certain && !listed.is_licence_only() && !blob.was_restored &&
         (listed.is_listed || has_intact_name_ || !view_.inventory->is_guessed);
}

void WatchedStore::identify_by_name(PendingOpen& open) const {
  const std::string path_end = '/' + open.held.name();
  for (const auto& [path, blob] : ledger_.all()) {
    if (blob.path_end == path_end && path_end.find(blob.digest.hex) != std::string::npos &&
        !view_.inventory->blobs[blob.index].plain && may_refuse(blob)) {
      open.subject = {.store = view_.store.root, .path = path.text(), .digest = blob.digest};
      open.needs_own_verdict = true;
      return;
    }
  }
}

WatchedStore::Ruling WatchedStore::wait_for(const StorePath& path, PendingOpen& open) {
  const bool is_first = !std::exchange(open.has_waited, true);
  if (awaited_.insert(path).second && is_first) {
    ledger_.find(path)->next_reading = kLongAgo;
  }
  return Ruling::wait;
}

WatchedStore::Ruling WatchedStore::rule_on(PendingOpen& open, Match match) {
  const std::optional<StorePath> path = ledger_.path_of(open.held);
  if (!path) {
    return Ruling::not_here;
  }
  TrackedBlob& blob = *ledger_.find(*path);
  const bool has_its_name = open.held.path.string().ends_with(blob.path_end);
  const Blob& listed = view_.inventory->blobs[blob.index];
  // What tells an edit of a plain file from corruption may have changed with it.
  const bool needs_look =
      listed.plain && !open.is_noted && !blob.file->is_unchanged(open.held.file);
  if ((!has_its_name || needs_look) && match == Match::by_name) {
    return Ruling::not_here;
  }
  if (!std::exchange(open.is_noted, true)) {
    ledger_.note(*path, open.held.file, Clock::now());
  }
  open.needs_own_verdict = has_its_name && may_refuse(blob);
  if (blob.is_intact()) {
    // Another store that has this file may have taken its word back.
    tasks_.guard()->vouch_for(*blob.file, has_its_name ? blob.path_end : open.held.path.string());
    return Ruling::intact;
  }
  Concern* const concern = concerns_.find(path->text());
  open.subject = {.store = view_.store.root, .path = path->text(), .digest = blob.digest};
  // Edited or only touched, it opens, so it need not wait for a hash. A patch of ours is no edit.
  if (listed.plain && (concern == nullptr || !concern->is_being_repaired) &&
      listed.plain->is_modified(open.held.file.identity, open.is_all_zero.value_or(false))) {
    open.needs_own_verdict = false;
    return Ruling::modified;
  }
  if (concern != nullptr && still_concerns(*concern, blob)) {
    open.subject.finding = concern->finding;
    open.is_damaged |=
        !concern->is_spared && !concern->finding.modified && shows_wrong_bytes(concern->finding);
  }
  open.evidence_of_damage = may_refuse(blob) ? evidence_against(listed, blob, open) : Message();
  if (!blob.is_judged()) {
    return wait_for(*path, open);
  }
  if (concern == nullptr || concern->finding.kind == FindingKind::no_digest) {
    return Ruling::harmless;
  }
  if (options().repair && concerns_.calls_for_action(*concern) &&
      deserves_a_try(*concern, open.held)) {
    return wait_for(*path, open);
  }
  if (concern->finding.severity() != Severity::damage &&
      blob.judged_at < open.held.since - kBetweenTriesForOpens) {
    ledger_.look_again(*path);
    return wait_for(*path, open);
  }
  concerns_.tell_once(*concern);
  if (concern->is_spared || concern->finding.modified) {
    return Ruling::harmless;
  }
  // A read that fails, perhaps only for lack of permission, neither proves damage nor clears it.
  const bool was_wrong =
      may_refuse(blob) && has_failed_before(blob, open.held) && blob.failure->had_wrong_bytes;
  const bool has_wrong_size =
      may_refuse(blob) && size_it_lacks(listed, blob, open.held.file.size());
  return open.is_damaged || was_wrong || has_wrong_size ? Ruling::damaged : Ruling::no_verdict;
}

}  // namespace blobcheck::watch
