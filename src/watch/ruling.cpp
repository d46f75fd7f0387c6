// What a WatchedStore says of an open of one of its blobs.
#include "domain/messages/watching.h"
#include "watch/watched_store.h"

namespace blobcheck::watch {
namespace {

// An open that comes this soon after a failed try does not get another.
constexpr std::chrono::seconds kBetweenTriesForOpens{1};
// A wait for the lock takes five seconds, so these last for the usual deadline.
constexpr std::size_t kMostPassingFailures = 24;

// A new name or new rights move only the change time. While we mend it, all else moves too.
bool still_concerns(const Concern& concern, const TrackedBlob& blob) {
  if (!concern.is_from_judgement || !blob.judgement || concern.is_mended) {
    return false;
  }
  platform::FileInfo judged = blob.judgement->outcome.info;
  judged.identity.ctime_ns = blob.file->identity.ctime_ns;
  return blob.file->is_unchanged(judged) ||
         (concern.is_being_mended && blob.file->is_same_file(judged));
}

bool shows_wrong_bytes(const Finding& finding) {
  return finding.severity() == Severity::damage ||
         finding.message == Message(about_watching::Plain::wrong_but_being_written);
}

bool deserves_a_try(const Concern& concern, const HeldOpen& open) {
  if (concern.is_spared && concern.as_left) {
    return false;
  }
  return concern.is_being_mended || concern.last_try_ended < open.since - kBetweenTriesForOpens ||
         (concern.passing_failures > 0 && concern.passing_failures < kMostPassingFailures);
}

}  // namespace

WatchedStore::Ruling WatchedStore::wait_for(const StorePath& path, PendingOpen& open) {
  const bool is_first = !std::exchange(open.has_waited, true);
  if (awaited_.insert(path).second && is_first) {
    ledger_.find(path)->next_reading = kLongAgo;
  }
  return Ruling::wait;
}

WatchedStore::Ruling WatchedStore::rule_on(PendingOpen& open) {
  const std::optional<StorePath> path = ledger_.path_of(open.held);
  if (!path) {
    return Ruling::not_here;
  }
  TrackedBlob& blob = *ledger_.find(*path);
  if (!std::exchange(open.is_noted, true)) {
    // The number of a deleted blob may have gone to another file.
    const bool has_changed = ledger_.note(*path, open.held.file, Clock::now());
    const Blob& listed = view_.inventory->blobs[blob.index];
    open.needs_own_verdict = (!has_changed || path->name() == open.held.name) &&
                             listed.name_is_certain && !listed.is_needed_by_no_answer() &&
                             (has_sound_name_ || !view_.inventory->is_guessed);
  }
  if (blob.is_sound()) {
    // Another store that has this file may have taken its word back.
    tasks_.guard()->vouch_for(*blob.file);
    return Ruling::sound;
  }
  Concern* const concern = concerns_.find(path->text());
  open.subject = {.store = view_.store.root, .path = path->text(), .digest = blob.digest};
  if (concern != nullptr && still_concerns(*concern, blob)) {
    open.subject.finding = concern->finding;
    open.is_damaged |= !concern->is_spared && shows_wrong_bytes(concern->finding);
  }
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
  if (concern->is_spared) {
    return Ruling::harmless;
  }
  return open.is_damaged ? Ruling::damaged : Ruling::no_verdict;
}

}  // namespace blobcheck::watch
