#include "watch/policy.h"

#include <charconv>
#include <set>

#include "base/units.h"
#include "repair/damaged_blob.h"

namespace blobcheck::watch::policy {
namespace {

using namespace std::chrono_literals;

// A store that is never quiet must not hide a missing blob for good.
constexpr auto kLongestWaitForQuiet = 60s;
// An open that comes this soon after a failed repair or read does not get another.
constexpr auto kBetweenTriesForOpens = 1s;
// A wait for the lock takes five seconds, so this many last for the default deadline.
constexpr std::size_t kMostTemporaryFailures = 24;

bool is_being_downloaded(const Inventory& inventory, const Finding& missing) {
  return missing.digest && std::ranges::any_of(inventory.findings, [&](const Finding& finding) {
           return finding.kind == FindingKind::partial &&
                  finding.path.find(missing.digest->hex) != std::string::npos;
         });
}

// A scan takes time, so it may see a manifest and then miss the blobs that were removed with it. No
// event shows that if another machine did it.
bool rests_on_one_scan(const OpenFault& fault) {
  return !fault.is_from_hash && fault.finding.severity() == Severity::damage &&
         fault.listed_at <= fault.since;
}

Confirmation confirm_by_second_scan(const OpenFault& fault, const FaultContext& context) {
  if (!rests_on_one_scan(fault)) {
    return Confirmation::confirmed;
  }
  const bool awaits_review = context.recent.last_full_scan > fault.since;
  return awaits_review ? Confirmation::not_yet : Confirmation::needs_full_scan;
}

// A store that is being copied or deleted lacks blobs for a while.
Confirmation confirm_missing(const OpenFault& fault, const FaultContext& context, Turn& turn) {
  if (context.blob != nullptr && context.blob->file) {
    return Confirmation::not_yet;
  }
  if (turn.has_reached(fault.since + kLongestWaitForQuiet) &&
      !is_being_downloaded(context.inventory, fault.finding)) {
    return confirm_by_second_scan(fault, context);
  }
  if (!turn.has_reached(context.recent.last_change + kQuietTime)) {
    return Confirmation::not_yet;
  }
  if (context.recent.last_full_scan <= context.recent.last_change) {
    return Confirmation::needs_full_scan;
  }
  return context.is_review_current ? confirm_by_second_scan(fault, context) : Confirmation::not_yet;
}

// The host of the blob's first origin. Empty if it has none.
std::string server_of(const Inventory& inventory, const Blob& blob) {
  for (const Use& use : blob.uses) {
    if (const auto origin = inventory.referrers[use.referrer].origin()) {
      const std::size_t scheme_end = origin->address.find("://");
      const std::size_t start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
      return origin->address.substr(0, origin->address.find('/', start));
    }
  }
  return {};
}

// A rename or a chmod changes only the ctime. While we patch the file, everything else changes too.
bool is_of_this_file(const OpenFault& fault, const TrackedBlob& blob) {
  if (!fault.is_from_hash || !blob.result || fault.is_repaired) {
    return false;
  }
  platform::FileInfo hashed = blob.result->outcome.info;
  hashed.identity.ctime_ns = blob.file->identity.ctime_ns;
  return blob.file->is_unchanged(hashed) ||
         (fault.is_being_repaired && blob.file->is_same_file(hashed));
}

bool is_worth_another_repair(const OpenFault& fault, const HeldOpen& open) {
  if (fault.must_stay && fault.after_failed_repair) {
    return false;
  }
  return fault.is_being_repaired || fault.last_try_ended < open.since - kBetweenTriesForOpens ||
         (fault.temporary_failures > 0 && fault.temporary_failures < kMostTemporaryFailures);
}

// A file system soon gives the inode number of a deleted file to a new one.
bool has_failed_before(const TrackedBlob& blob, const HeldOpen& open) {
  return blob.failed_read && blob.failed_read->file.inode == open.file.identity.inode &&
         open.birth_ns <= blob.failed_read->file.ctime_ns;
}

// The size that the blob should have, if that is known and is not `size`.
std::optional<std::uint64_t> other_size_expected(const Blob& listed, const TrackedBlob& blob,
                                                 std::uint64_t size) {
  // A manifest may be wrong, but the size of a file that verified cannot.
  std::optional<FileIdentity> verified = blob.last_intact;
  if (listed.plain && !listed.plain->recorded.empty()) {
    verified = listed.plain->recorded.front();
  }
  std::set<std::uint64_t> expected;
  if (verified) {
    expected.insert(verified->size);
  }
  for (const Use& use : listed.uses) {
    if (!verified && use.declared_size >= 0) {
      expected.insert(static_cast<std::uint64_t>(*use.declared_size));
    }
  }
  if (expected.empty() || expected.contains(size)) {
    return std::nullopt;
  }
  return *expected.begin();
}

std::string evidence_against(const Blob& listed, const TrackedBlob& blob, const PendingOpen& open) {
  const std::uint64_t size = open.held.file.size();
  if (open.is_all_zero == true) {
    return "the file contains only zeros";
  }
  if (const auto expected = other_size_expected(listed, blob, size)) {
    return fmt::format("the file has {} bytes and should have {}", size, *expected);
  }
  if (!has_failed_before(blob, open.held)) {
    return {};
  }
  if (blob.failed_read->had_wrong_bytes) {
    return "the file had the wrong content when it was last read, and has not been verified since";
  }
  return "the last attempt to read the file failed, and it has not been verified since";
}

}  // namespace

void back_off(Backoff& backoff, Moment now) {
  const std::chrono::seconds doubled(1 << std::min<std::size_t>(backoff.failures++, 12));
  backoff.next_try = now + std::min<std::chrono::seconds>(doubled, 30min);
}

// A file that is being written raises events all the time, and another when it is closed.
Duration delay_after(platform::Change::Kind kind) {
  return kind == platform::Change::Kind::written ? 1000ms : 5ms;
}

Duration pause_after_scan(Duration took) {
  return std::min<Duration>(4 * took, 10s);
}

Duration time_between_polls(Duration took) {
  return std::clamp<Duration>(20 * took, 3s, 10min);
}

Duration time_between_routine_scans(Duration took) {
  return std::clamp<Duration>(5000 * took, 1min, 1h);
}

bool may_have_changed_since(Moment began, const platform::FileInfo& directory, const Clock& clock) {
  const Duration tick = directory.has_fine_times() ? kFineSettling : kQuietTime;
  const std::int64_t time_ns = std::max(directory.identity.ctime_ns, directory.identity.mtime_ns);
  return clock.moment_of(time_ns) + tick >= began;
}

// The system writes a file out by itself within half a minute.
bool may_be_unsynced(const FileIdentity& file, const Clock& clock) {
  return clock.now() - clock.moment_of(file.ctime_ns) < 60s;
}

WriteActivity write_activity(const platform::FileInfo& file, bool is_remote,
                             platform::Writers writers, const FileHistory& history,
                             const Clock& clock) {
  using platform::Writers;
  const Moment now = clock.now();
  if (file.type != FileType::regular) {
    return {now - kQuietTime, now - kQuietTime};
  }
  WriteActivity activity{now};
  if (history.file && history.file->is_unchanged(file)) {
    activity.quiet_since = history.seen_since;
  }
  if (!is_remote) {  // A server's clock is not ours.
    activity.quiet_since = std::min(activity.quiet_since, clock.moment_of(file.identity.ctime_ns));
  }
  // A held open counts among the writers if it is for writing, and would then wait for itself.
  const bool is_held_open = history.is_awaited && history.last_write == LastWrite::closed;
  if (writers == Writers::unknown) {
    activity.is_being_written = history.last_write == LastWrite::not_closed;
  } else {
    activity.is_being_written = writers == Writers::some && !is_held_open;
  }
  // One write changes the times as it begins, and may then go on for long.
  const bool settles_at_once = writers == Writers::none && file.has_fine_times() && file.size() > 0;
  activity.settled_at = activity.quiet_since + (settles_at_once ? kFineSettling : kQuietTime);
  return activity;
}

// A download that stalls is not worth a read at each pause.
Moment earliest_hash(const WriteActivity& activity, bool is_awaited) {
  if (activity.is_being_written && !is_awaited) {
    return activity.quiet_since + 10s;
  }
  return activity.settled_at;
}

std::optional<HashQueue> queue_for(const TrackedBlob& blob, const Options& options,
                                   const Clock& clock) {
  if (!blob.file || blob.is_intact()) {
    return std::nullopt;
  }
  if (blob.has_verdict() && !blob.result->is_being_written && !blob.result->is_inconclusive()) {
    return std::nullopt;
  }
  if (blob.result || may_be_unsynced(blob.file->identity, clock)) {
    const bool is_large = blob.file->size() > options.reading.largest_small_blob;
    return is_large ? HashQueue::new_large : HashQueue::new_small;
  }
  // A stamp settles most old large blobs, so each goes through a batch first.
  return blob.needs_own_task ? HashQueue::old_large : HashQueue::old_small;
}

bool is_hashed_in_batches(HashQueue queue) {
  return queue == HashQueue::new_small || queue == HashQueue::old_small;
}

// What was there before can wait, and so leaves the disk to the server.
std::size_t most_tasks_for(HashQueue queue) {
  if (queue == HashQueue::awaited) {
    return 64;
  }
  return queue == HashQueue::new_large ? 4 : 1;
}

Duration time_between_scrubs(Duration scrub_time) {
  return std::clamp<Duration>(scrub_time / 100, 100ms, 5min);
}

std::int64_t scrub_due_ns(const Digest& digest, const TrackedBlob& blob, Duration scrub_time,
                          std::int64_t now_ns) {
  // A little shorter than asked, since a blob may have to wait for its read.
  const std::int64_t round =
      std::chrono::nanoseconds(std::clamp<Duration>(scrub_time / 50 * 49, 500ms, 100'000h)).count();
  std::int64_t read_ns = blob.scrubbed_ns;
  if (read_ns == 0) {
    const std::int64_t since_ns = blob.result->outcome.since_ns;
    read_ns = since_ns != 0 ? since_ns : blob.result->read_ns;
  }
  if (read_ns > now_ns + round) {
    return now_ns;  // The clock was wrong then.
  }
  constexpr std::size_t kDigits = 4;
  std::uint16_t share = 0;
  std::from_chars(digest.hex.data(), digest.hex.data() + std::min(kDigits, digest.hex.size()),
                  share, 16);
  const std::int64_t turn_ns = read_ns - read_ns % round + round / 0x10000 * share;
  return turn_ns > read_ns ? turn_ns : turn_ns + round;
}

Duration pause_after_scrub_read(Duration took) {
  return std::min<Duration>(3 * took, 2s);
}

// The others are no fault, or end by themselves.
bool is_worth_reporting(const Finding& finding) {
  return finding.severity() != Severity::notice && finding.kind != FindingKind::not_reached &&
         finding.kind != FindingKind::unstable;
}

Confirmation confirm(const OpenFault& fault, const FaultContext& context, Turn& turn) {
  if (fault.is_being_repaired) {
    return Confirmation::not_yet;
  }
  // Only a scan can show what a repair made of a manifest, or of a blob that is now absent.
  const bool can_be_hashed = context.blob != nullptr && context.blob->file;
  if (!can_be_hashed && fault.last_try_ended > context.recent.last_full_scan) {
    return Confirmation::needs_full_scan;
  }
  if (fault.is_repaired) {
    return Confirmation::not_yet;
  }
  if (!fault.is_from_hash) {
    if (can_be_hashed && fault.finding.kind == FindingKind::no_digest) {
      return Confirmation::not_yet;  // It was sealed since that review.
    }
    // The scan and the review have left out the files that were still being written.
    return fault.finding.kind == FindingKind::missing ? confirm_missing(fault, context, turn)
                                                      : confirm_by_second_scan(fault, context);
  }
  if (context.blob == nullptr || !context.blob->has_verdict()) {
    return Confirmation::not_yet;
  }
  // In a directory that may be no store, another file may yet show that the names are digests.
  if (fault.finding.kind == FindingKind::no_digest && context.has_unhashed_blobs) {
    return Confirmation::not_yet;
  }
  // A file may be written in several goes, but an open cannot wait for that.
  if (context.is_awaited || turn.has_reached(context.blob->result->quiet_since + kQuietTime)) {
    return Confirmation::confirmed;
  }
  return Confirmation::not_yet;
}

bool holds_back_report(const OpenFault& fault, const FaultContext& context, Turn& turn) {
  const bool is_current =
      context.is_review_current && context.recent.last_full_scan > context.recent.last_change;
  const bool is_in_doubt =
      rests_on_one_scan(fault) || (fault.finding.kind == FindingKind::missing && !is_current);
  return is_in_doubt && !fault.reported_as && !turn.has_reached(fault.since + 10s);
}

bool calls_for_action(const OpenFault& fault, const Options& options) {
  const Finding& finding = fault.finding;
  if (fault.is_users_doing()) {
    return false;  // Nobody is there to ask.
  }
  if (!options.repair) {
    return options.quarantine && !fault.must_stay && fault.is_from_hash &&
           finding.severity() == Severity::damage;
  }
  if (fault.is_from_hash) {
    return repair::calls_for_repair(finding);
  }
  return finding.kind == FindingKind::missing || finding.kind == FindingKind::manifest_invalid;
}

RepairLane lane_for(const OpenFault& fault, const FaultContext& context, const Options& options) {
  if (context.blob == nullptr) {
    return {RepairLane::Kind::metadata};
  }
  std::string server = server_of(context.inventory, context.inventory.blobs[context.blob->index]);
  if (options.repair && !options.repair->mirrors.empty()) {
    // Such a repair waits for this server first, whatever its origin is.
    server = options.repair->mirrors.front().host + ' ' + server;
  } else if (server.empty() || !options.repair || options.repair->offline) {
    return {RepairLane::Kind::local};
  }
  if (!fault.needs_server) {
    return {RepairLane::Kind::local_first};
  }
  return {RepairLane::Kind::server, std::move(server)};
}

// Damage tends to come all at once, but is confirmed one file at a time. The results of a batch
// arrive together, so its size is bounded, and small files go first.
std::vector<std::string> take_repair_batch(std::vector<DueRepair>& due, Turn& turn) {
  if (due.empty()) {
    return {};
  }
  const auto [oldest, newest] = std::ranges::minmax(due, {}, &DueRepair::since);
  if (!turn.has_reached(std::min(newest.since + 200ms, oldest.since + 2s))) {
    return {};
  }
  std::ranges::stable_sort(due, {}, &DueRepair::size);
  std::vector<std::string> batch;
  std::uint64_t bytes = 0;
  for (DueRepair& one : due) {
    bytes += one.size;
    if (!batch.empty() && (bytes > 1024 * kMiB || batch.size() == 1000)) {
      break;
    }
    batch.push_back(std::move(one.path));
  }
  due.erase(due.begin(), due.begin() + std::ssize(batch));
  return batch;
}

// Each unhashed blob is a finding in the report, and 100,000 of those take longer than their
// hashes.
Duration longest_wait_to_review(std::size_t unhashed_blobs) {
  return 2s + static_cast<std::int64_t>(unhashed_blobs) * 300us;
}

Duration pause_after_review(Duration took) {
  return std::clamp<Duration>(3 * took, 100ms, 10s);
}

// Nobody waits for such a review, so it gets a small part of the time.
Duration pause_for_history(Duration took) {
  return std::min<Duration>(50 * took, 5min);
}

bool may_hide_a_fault(const Blob& listed, const TrackedBlob& blob) {
  return !blob.file || std::ranges::any_of(listed.uses, [&](const Use& use) {
    return use.declared_size && *use.declared_size != static_cast<std::int64_t>(blob.file->size());
  });
}

bool may_deny_opens(const Inventory& inventory, const TrackedBlob& blob) {
  const Blob& listed = inventory.blobs[blob.index];
  return listed.name_is_certain && !listed.is_licence_only() && !blob.was_restored &&
         (listed.is_listed || !inventory.is_guessed);
}

Ruling rule_on_open(PendingOpen& open, const Inventory& inventory, const TrackedBlob& blob,
                    const OpenFault* fault, const Options& options) {
  const Blob& listed = inventory.blobs[blob.index];
  const HeldOpen& held = open.held;
  // An edited or touched file opens, so it need not wait for a hash. A patch of ours is no edit.
  if (listed.plain && (fault == nullptr || !fault->is_being_repaired) &&
      listed.plain->is_modified(held.file.identity, open.is_all_zero.value_or(false))) {
    open.needs_own_verdict = false;
    return Ruling::modified;
  }
  if (fault != nullptr && is_of_this_file(*fault, blob)) {
    open.subject.finding = fault->finding;
    open.is_damaged |= !fault->must_stay && !fault->finding.modified &&
                       (fault->finding.severity() == Severity::damage || fault->has_writer);
  }
  const bool may_deny = may_deny_opens(inventory, blob);
  open.evidence_of_damage = may_deny ? evidence_against(listed, blob, open) : "";
  if (!blob.has_verdict()) {
    return Ruling::wait;
  }
  if (fault == nullptr || fault->finding.kind == FindingKind::no_digest) {
    return Ruling::harmless;
  }
  if (options.repair && calls_for_action(*fault, options) &&
      is_worth_another_repair(*fault, held)) {
    return Ruling::wait;
  }
  if (fault->finding.severity() != Severity::damage &&
      blob.hashed_at < held.since - kBetweenTriesForOpens) {
    return Ruling::wait_for_new_hash;
  }
  if (fault->must_stay || fault->finding.modified) {
    return Ruling::harmless;
  }
  // A read that fails, perhaps only for lack of permission, neither proves damage nor clears it.
  const bool was_wrong = has_failed_before(blob, held) && blob.failed_read->had_wrong_bytes;
  const bool has_wrong_size = other_size_expected(listed, blob, held.file.size()).has_value();
  if (open.is_damaged || (may_deny && (was_wrong || has_wrong_size))) {
    return Ruling::damaged;
  }
  return Ruling::no_verdict;
}

}  // namespace blobcheck::watch::policy
