#include "watch/watched_store.h"

#include "base/shell.h"
#include "platform/process.h"
#include "verify/diagnosis.h"

namespace blobcheck::watch {
namespace {

using policy::RepairLane;
using policy::Ruling;
using Hashing = TrackedBlob::Hashing;

constexpr const char* kWrongButBeingWritten =
    "it does not match its digest, but a program still has it open for writing";

std::string advice_line(const Step& step) {
  const std::string command = shell_line(step.command);
  const bool has_both = !step.note.empty() && !command.empty();
  return "what to do: " + step.note + (has_both ? " " : "") + command;
}

}  // namespace

// On Windows an event may give a file's short name, or another letter case.
bool can_scan_parts(const stores::Store& store, const Options& options) {
  return !kIsWindows && store.part_at && store.parts.empty() && options.scope.models.empty() &&
         !options.scope.ignores_absent;
}

void WatchedStore::take_full_scan(StoreScan& scan, Moment began, bool is_routine) {
  store_ = scan.store;
  hides_changes_ = scan.hides_changes;
  seals_.mark_as_stale();
  bool has_changed = live_.replace(scan, began);
  has_changed |= take_other_files(scan) || other_files_.size() != scan.other_files.size();
  other_files_ = std::move(scan.other_files);
  if (has_changed || version_ == 0) {
    ++version_;
    want_review();
    want_protection(std::nullopt);
  }
  // The time in the report shows a monitor that the watch is alive.
  if (!faults_.all().empty() || is_routine) {
    want_review_if_useful();
  }
  update_faults();
}

bool WatchedStore::take_partial_scan(StoreScan& scan, Moment began) {
  using Update = LiveInventory::Update;
  const bool has_undigested_files = !scan.inventory.undigested.empty();
  const Update update = live_.merge(scan, began);
  if (update == Update::needs_full_scan) {
    return false;
  }
  hides_changes_ |= scan.hides_changes;
  seals_.mark_as_stale();
  const bool has_new_files = take_other_files(scan);
  if (update == Update::needs_review || (has_new_files && has_undigested_files)) {
    want_review();
  }
  if (update != Update::nothing_new || has_new_files) {
    ++version_;
    want_review_if_useful();
    for (const StorePath& part : scan.parts) {
      want_protection(part);
    }
  }
  update_faults();
  return true;
}

// True if any is new or has changed.
bool WatchedStore::take_other_files(const StoreScan& scan) {
  bool has_changed = false;
  for (const auto& [path, identity] : scan.other_files) {
    const auto [known, is_new] = other_files_.try_emplace(path, identity);
    if (std::exchange(known->second, identity) != identity || is_new) {
      has_changed = true;
      if (!is_new && options().protect && options().protect->to) {
        want_review();  // Only a review compares it with the records there.
      }
      if (policy::may_be_unsynced(identity, tasks_.clock())) {
        unsynced_[path] = identity;
      }
    }
  }
  is_sync_due_ = true;
  return has_changed;
}

void WatchedStore::note_closed(const std::string& name) {
  if (hides_changes_) {
    live_.forget_results_for(name);
  }
}

void WatchedStore::want_review() {
  review_wanted_since_ = std::min(review_wanted_since_, tasks_.now());
}

// A review takes time in proportion to the store, so it runs only if it could change anything.
void WatchedStore::want_review_if_useful() {
  if (options().keep_report || !faults_.all().empty()) {
    want_review();
  }
  is_history_behind_ = options().keeps_history;
}

// With no path, for the whole store.
void WatchedStore::want_protection(const std::optional<StorePath>& path) {
  protection_wanted_since_ = std::min(protection_wanted_since_, tasks_.now());
  if (path && unprotected_ && unprotected_->size() < policy::kMostChangedPaths) {
    unprotected_->insert(*path);
  } else {
    unprotected_.reset();
  }
}

void WatchedStore::advance(Turn& turn, const RecentActivity& recent) {
  start_hashes(turn, recent);
  start_sync();
  seals_.update(live_, faults_, other_files_);
  handle_faults(turn, recent);
  publish_report(turn, recent);
  log_advice();
  start_review(turn, recent);
  start_protection(turn, recent);
  start_seal(turn, recent);
  start_scrub(turn);
  awaited_.clear();
}

engine::Outcome WatchedStore::outcome_of(const TrackedBlob& blob) const {
  using Status = engine::Outcome::Status;
  if (!blob.has_verdict()) {
    return {};
  }
  engine::Outcome outcome = blob.result->outcome;
  // Parity is made from what was read lately, and any older verdict is tested first.
  if (outcome.status == Status::verified &&
      blob.hashed_at < tasks_.now() - std::chrono::minutes(10)) {
    outcome.status = Status::unchanged;
    outcome.since_ns = blob.result->read_ns;
  } else if (!outcome.is_intact() && blob.result->is_being_written) {
    outcome = {.status = Status::unstable, .info = outcome.info, .detail = kWrongButBeingWritten};
  }
  return outcome;
}

StoreKnowledge WatchedStore::knowledge(const RecentActivity& recent) const {
  StoreKnowledge known{.store = store_, .recent = recent};
  known.outcomes.reserve(live_.blobs().size());
  for (const auto& [path, blob] : live_.blobs()) {
    known.outcomes.emplace(path, KnownOutcome{live_.listed(blob).digest, outcome_of(blob)});
  }
  return known;
}

// Hashes

void WatchedStore::start_hashes(Turn& turn, const RecentActivity& recent) {
  const auto has_room = [&](HashQueue queue) {
    return hash_tasks_.at(static_cast<std::size_t>(queue)) < policy::most_tasks_for(queue);
  };
  const auto is_being_repaired = [&](const StorePath& path) {
    return !claims_.empty() && claims_.contains(live_.listed(*live_.find(path)).digest.hex);
  };
  // An open does not wait for the rest of a batch.
  for (const StorePath& path : awaited_) {
    const TrackedBlob* const blob = live_.find(path);
    if (blob != nullptr && blob->hashing != Hashing::alone && has_room(HashQueue::awaited) &&
        policy::queue_for(*blob, options(), tasks_.clock()) && !is_being_repaired(path) &&
        turn.has_reached(blob->retry.next_try)) {
      start_hash(HashQueue::awaited, {path}, recent);
    }
  }
  for (const HashQueue queue :
       {HashQueue::new_small, HashQueue::new_large, HashQueue::old_small, HashQueue::old_large}) {
    const std::size_t most = policy::is_hashed_in_batches(queue) ? policy::kLargestHashBatch : 1;
    while (has_room(queue)) {
      std::vector<StorePath> paths;
      for (const auto& [not_before, path] : live_.queue(queue)) {
        if (paths.size() == most || !turn.has_reached(not_before)) {
          break;
        }
        if (!is_being_repaired(path)) {
          paths.push_back(path);
        }
      }
      if (paths.empty()) {
        break;
      }
      start_hash(queue, paths, recent);
    }
  }
}

void WatchedStore::start_hash(HashQueue queue, const std::vector<StorePath>& paths,
                              const RecentActivity& recent) {
  const bool is_batch = policy::is_hashed_in_batches(queue);
  const Hashing hashing = is_batch ? Hashing::in_batch : Hashing::alone;
  const auto requests = std::make_shared<std::vector<HashRequest>>();
  requests->reserve(paths.size());
  for (const StorePath& path : paths) {
    live_.edit(path, [&](TrackedBlob& blob) {
      blob.hashing = hashing;
      HashRequest& request = requests->emplace_back(
          HashRequest{live_.listed(blob),
                      {blob.file, blob.seen_since, recent.last_write_to(path.name()),
                       queue == HashQueue::awaited}});
      if (blob.has_verdict() && !blob.result->is_being_written) {
        request.history.last_write = LastWrite::closed;
      }
      if (blob.result && !blob.result->is_inconclusive()) {
        request.earlier = blob.result;
      }
    });
  }
  ++hash_tasks_.at(static_cast<std::size_t>(queue));
  start([requests, is_batch, root = store_.root](
            Resources& resources) { return hash_blobs(resources, root, *requests, is_batch); },
        [this, requests, queue, hashing, began = tasks_.now()](const HashResponses* responses) {
          --hash_tasks_.at(static_cast<std::size_t>(queue));
          const Moment now = tasks_.now();
          for (std::size_t i = 0; i < requests->size(); ++i) {
            const Blob& asked = (*requests)[i].blob;
            const TrackedBlob* const tracked = live_.find(asked.path);
            if (tracked == nullptr || tracked->hashing != hashing ||
                live_.listed(*tracked).digest != asked.digest) {
              continue;
            }
            if (responses != nullptr) {
              take_hash(asked.path, responses->each[i], began);
              continue;
            }
            live_.edit(asked.path, [&](TrackedBlob& blob) {
              blob.hashing = Hashing::no;
              policy::back_off(blob.retry, now);
            });
          }
          if (responses != nullptr) {
            warn_of_state(responses->warning);
          }
        });
}

void WatchedStore::warn_of_state(const std::string& warning) {
  if (const Moment now = tasks_.now();
      !warning.empty() && state_warned_at_ < now - std::chrono::hours(1)) {
    state_warned_at_ = now;
    tasks_.warn(warning);
  }
}

void WatchedStore::take_hash(const StorePath& path, const HashResponse& response, Moment began) {
  const TrackedBlob& blob = *live_.find(path);
  if (live_.note_file(path, response.file, began)) {
    want_review_if_useful();
  }
  if (!blob.file) {
    want_review();
  }
  if (!response.result) {
    live_.edit(path, [&](TrackedBlob& waiting) {
      waiting.hashing = Hashing::no;
      waiting.retry.next_try = response.not_before;
      waiting.needs_own_task = response.needs_own_task;
    });
    return;
  }
  const engine::Outcome& outcome = response.result->outcome;
  if (response.is_new || !blob.result ||
      blob.result->is_being_written != response.result->is_being_written) {
    want_review_if_useful();
    if (!outcome.is_intact() || policy::may_hide_a_fault(live_.listed(blob), blob)) {
      want_review();
    }
  }
  live_.note_result(path, *response.result, response.is_new);
  if (response.is_new && outcome.is_intact()) {
    protected_.erase(path);
    want_protection(path);
    if (const auto& plain = live_.listed(blob).plain;
        plain && plain->is_modified(outcome.info.identity, false)) {
      seals_.mark_as_stale();
    }
  }
  if (response.is_new &&
      (outcome.status == engine::Outcome::Status::verified || outcome.has_edited_header())) {
    tasks_.emit({Event::Kind::verified, store_.root, path.text(), live_.listed(blob).digest});
  }
  update_fault(path);
  // The first name that is a digest shows that the others are meant to be.
  if (blob.is_intact() && !live_.listed(blob).is_listed && live_.note_that_names_are_digests()) {
    update_faults();
  }
}

void WatchedStore::update_fault(const StorePath& path) {
  const TrackedBlob& blob = *live_.find(path);
  const bool is_sound =
      blob.is_intact() || (blob.has_verdict() && blob.result->outcome.has_edited_header());
  if (is_sound) {
    faults_.drop(path.text());
  }
  if (is_sound || !blob.has_verdict()) {
    return;
  }
  const Blob& listed = live_.listed(blob);
  std::optional<Finding> finding;
  if (blob.result->is_being_written) {
    finding = inventory().finding_for(listed, FindingKind::unstable, kWrongButBeingWritten);
  } else {
    finding = verify::diagnose(inventory(), listed, blob.result->outcome);
  }
  if (finding) {
    OpenFault& fault = faults_.raise(path.text(), std::move(*finding), true);
    fault.has_writer = blob.result->is_being_written;
    fault.must_stay = blob.result->was_restored || listed.is_licence_only();
    fault.is_of_plain_file = listed.plain != nullptr;
    if (fault.is_of_plain_file) {
      seals_.mark_as_stale();
    }
  }
}

// A manifest that came since may say which model a damaged blob is of, or that it is a licence.
void WatchedStore::update_faults() {
  for (const StorePath& path : live_.failed()) {
    update_fault(path);
  }
}

// A file that still has a writer is tried again after the scan that its close brings.
void WatchedStore::start_sync() {
  if (is_syncing_ || !std::exchange(is_sync_due_, false) || unsynced_.empty()) {
    return;
  }
  std::vector<StorePath> paths;
  for (const auto& [path, identity] : unsynced_) {
    paths.push_back(path);
  }
  is_syncing_ = true;
  start([root = store_.root, paths](Resources&) { return sync_finished_files(root, paths); },
        [this, asked = unsynced_](const std::vector<StorePath>* synced) {
          is_syncing_ = false;
          for (std::size_t i = 0; synced != nullptr && i < synced->size(); ++i) {
            const StorePath& path = (*synced)[i];
            if (unsynced_.at(path) == asked.at(path)) {
              unsynced_.erase(path);
            }
          }
        });
}

// The scrub and the seals

// A blob keeps its verdict while it is scrubbed, so no open waits for that.
void WatchedStore::start_scrub(Turn& turn) {
  if (is_scrubbing_ || !turn.has_reached(next_scrub_)) {
    return;
  }
  constexpr std::chrono::seconds kSoon{10};
  const Duration pause = policy::time_between_scrubs(options().scrub_time);
  // A machine may not be on for long, and the first check soon shows what is due.
  next_scrub_ = turn.now() + (live_.unhashed() > 0 ? std::min<Duration>(pause, kSoon) : pause);
  const std::int64_t now_ns = tasks_.clock().now_ns();
  const auto batch = std::make_shared<const ScrubBatch>(next_scrub_batch(live_, options(), now_ns));
  if (batch->requests.empty()) {
    turn.has_reached(next_scrub_);
    return;
  }
  is_scrubbing_ = true;
  start(
      [batch, root = store_.root](Resources& resources) { return scrub(resources, root, *batch); },
      [this, batch, pause, now_ns, began = turn.now()](const ScrubResult* result) {
        is_scrubbing_ = false;
        next_scrub_ = tasks_.now() + pause;
        if (result != nullptr) {
          take_scrub(*batch, *result, began, now_ns);
        }
      });
}

void WatchedStore::take_scrub(const ScrubBatch& batch, const ScrubResult& result, Moment began,
                              std::int64_t began_ns) {
  if (!std::exchange(was_on_battery_, result.is_on_battery) && result.is_on_battery) {
    tasks_.emit({.store = store_.root,
                 .message = "the scrub is paused until this machine is no longer on battery"});
  }
  warn_of_state(result.responses.warning);
  for (std::size_t i = 0; i < result.responses.each.size(); ++i) {
    const Blob& asked = batch.requests[i].blob;
    const HashResponse& response = result.responses.each[i];
    const TrackedBlob* const blob = live_.find(asked.path);
    if (blob == nullptr || !blob->is_intact() || live_.listed(*blob).digest != asked.digest) {
      continue;  // A hash will have the say.
    }
    if (!response.file || !response.file->is_unchanged(*blob->file)) {
      live_.mark_as_possibly_changed(asked.path);
    } else if (response.result) {
      live_.edit(asked.path, [&](TrackedBlob& read) { read.scrubbed_ns = began_ns; });
      take_hash(asked.path, response, began);
      next_scrub_ = tasks_.now();
    }
  }
}

// It needs the store's lock at its end, and a failure then would waste its reads.
void WatchedStore::start_seal(Turn& turn, const RecentActivity& recent) {
  if (is_protecting_ || !claims_.empty()) {
    return;
  }
  if (std::vector<FileToSeal> files = seals_.start_batch(turn); !files.empty()) {
    start([root = store_.root, files = std::move(files), recent](
              Resources& resources) { return seal_complete_files(resources, root, files, recent); },
          [this](const SealResult* result) { seals_.take(result); });
  }
}

// Faults and repairs

policy::FaultContext WatchedStore::context_of(const std::string& path,
                                              const RecentActivity& recent) const {
  const StorePath parsed = StorePath::parse_or_top(path);
  return {.inventory = inventory(),
          .recent = recent,
          .blob = live_.find(parsed),
          .is_awaited = awaited_.contains(parsed),
          .has_unhashed_blobs = live_.unhashed() > 0,
          .is_review_current = reviewed_version_ == version_};
}

std::string WatchedStore::claim_of(const std::string& path) const {
  const TrackedBlob* const blob = blob_at(path);
  return blob != nullptr ? live_.listed(*blob).digest.hex : "";
}

void WatchedStore::handle_faults(Turn& turn, const RecentActivity& recent) {
  std::map<RepairLane, std::vector<policy::DueRepair>> due;
  wants_full_scan_ = false;
  for (auto& [path, fault] : faults_.all()) {
    const policy::FaultContext context = context_of(path, recent);
    const policy::Confirmation confirmation = policy::confirm(fault, context, turn);
    wants_full_scan_ |= confirmation == policy::Confirmation::needs_full_scan;
    if (confirmation != policy::Confirmation::confirmed || seals_.will_settle(fault.finding)) {
      continue;
    }
    faults_.report_once(fault);
    if (!policy::calls_for_action(fault, options()) || claims_.contains(claim_of(path))) {
      continue;
    }
    if (context.is_awaited) {
      start_repair({path}, std::nullopt, recent);
    } else if (turn.has_reached(fault.retry.next_try)) {
      fault.repair_due_since = std::min(fault.repair_due_since, turn.now());
      std::uint64_t size = 0;
      if (fault.finding.declared_size > 0) {
        size = static_cast<std::uint64_t>(*fault.finding.declared_size);
      }
      due[policy::lane_for(fault, context, options())].push_back(
          {path, std::max(size, fault.finding.size.value_or(0)), fault.repair_due_since});
    }
  }
  for (auto& [lane, repairs] : due) {
    while (repair_tasks_[lane] < policy::kMostRepairBatches) {
      const std::vector<std::string> paths = policy::take_repair_batch(repairs, turn);
      if (paths.empty()) {
        break;
      }
      start_repair(paths, lane, recent);
    }
  }
}

// A repair that an open waits for has no lane, and tries every source at once.
void WatchedStore::start_repair(const std::vector<std::string>& paths,
                                const std::optional<RepairLane>& lane,
                                const RecentActivity& recent) {
  RepairBatch batch{.paths = {paths.begin(), paths.end()},
                    .is_of_metadata = lane && lane->kind == RepairLane::Kind::metadata,
                    .is_first_pass = lane && lane->kind == RepairLane::Kind::local_first,
                    .is_awaited = !lane};
  const auto is_claimed = [&](const std::string& path) { return claims_.contains(claim_of(path)); };
  if (std::erase_if(batch.paths, is_claimed) == paths.size()) {
    return;
  }
  // A restored manifest may say where a blob of no known model is to be had.
  for (auto one = faults_.all().begin(); batch.is_of_metadata && one != faults_.all().end();
       ++one) {
    const auto& [path, fault] = *one;
    if (fault.is_from_hash && fault.reported_as && fault.finding.models.empty() &&
        !is_claimed(path)) {
      batch.paths.insert(path);
    }
  }
  std::set<std::string> claims;
  for (const std::string& path : batch.paths) {
    claims.insert(claim_of(path));
    OpenFault& fault = *faults_.find(path);
    fault.is_being_repaired = true;
    fault.repair_due_since = kNever;
  }
  claims_.insert(claims.begin(), claims.end());
  if (lane) {
    ++repair_tasks_[*lane];
  }
  start([batch, known = knowledge(recent), share = lock_share_](
            Resources& resources) { return repair_batch(resources, known, batch, share); },
        [this, batch, claims, lane](StoreReport* report) {
          if (lane) {
            --repair_tasks_[*lane];
          }
          std::erase_if(claims_, [&](const std::string& claim) { return claims.contains(claim); });
          take_repair(batch, report != nullptr ? std::move(*report) : StoreReport());
        });
}

void WatchedStore::take_repair(const RepairBatch& batch, const StoreReport& report) {
  faults_.take_repair(batch, report);
  for (const std::string& path : batch.paths) {
    const StorePath parsed = StorePath::parse_or_top(path);
    const OpenFault* const fault = faults_.find(path);
    if (fault != nullptr && fault->is_repaired) {
      live_.edit(parsed, [](TrackedBlob& blob) { blob.failed_read.reset(); });
    }
    live_.mark_as_possibly_changed(parsed);
  }
  want_review();
}

// Reviews, advice and protection

void WatchedStore::start_review(Turn& turn, const RecentActivity& recent) {
  if (is_history_behind_ && !is_reviewing_ && turn.has_reached(next_review_for_history_)) {
    want_review();
  }
  if (is_reviewing_ || review_wanted_since_ == kNever || !turn.has_reached(next_review_)) {
    return;
  }
  if (const std::size_t unhashed = live_.unhashed();
      unhashed > 0 &&
      !turn.has_reached(review_wanted_since_ + policy::longest_wait_to_review(unhashed))) {
    return;
  }
  is_reviewing_ = true;
  review_wanted_since_ = kNever;
  const auto request = std::make_shared<ReviewRequest>(
      ReviewRequest{store_, live_.lend(), {}, recent, faults_.failed_repairs()});
  request->began_ns = platform::nanoseconds_since_1970();
  is_history_behind_ = false;
  request->outcomes.resize(inventory().blobs.size());
  for (const auto& [path, blob] : live_.blobs()) {
    if (blob.file) {
      request->outcomes[blob.index] = outcome_of(blob);
    }
  }
  start([request](Resources& resources) { return review(resources, std::move(*request)); },
        [this, began = turn.now(), listed_at = recent.last_full_scan,
         version = version_](Review* result) {
          is_reviewing_ = false;
          live_.end_loan();
          const Moment now = tasks_.now();
          next_review_ = now + policy::pause_after_review(now - began);
          next_review_for_history_ = now + policy::pause_for_history(now - began);
          if (result == nullptr || result->saw_writing) {
            next_review_ = std::max(next_review_, now + std::chrono::seconds(1));
            want_review();
          }
          if (result != nullptr) {
            reviewed_version_ = version;
            take_review(std::move(result->report), listed_at);
          }
        });
}

void WatchedStore::take_review(StoreReport report, Moment listed_at) {
  faults_.take_review(report, listed_at, [&](const std::string& path) {
    const TrackedBlob* const blob = blob_at(path);
    return blob != nullptr && blob->file;
  });
  for (auto& [path, fault] : faults_.all()) {
    const TrackedBlob* const blob = blob_at(path);
    fault.is_of_plain_file = blob != nullptr && live_.listed(*blob).plain;
  }
  if (!faults_.all().empty() && reviewed_version_ != version_) {
    want_review();
  }
  latest_report_ = std::make_shared<StoreReport>(std::move(report));
}

void WatchedStore::publish_report(Turn& turn, const RecentActivity& recent) {
  if (published_report_ == latest_report_) {
    return;
  }
  for (const auto& [path, fault] : faults_.all()) {
    if (policy::holds_back_report(fault, context_of(path, recent), turn)) {
      return;
    }
  }
  published_report_ = latest_report_;
  has_new_report_ = true;
}

// Only once the watch has done all that it may.
void WatchedStore::log_advice() {
  if (!latest_report_ || is_reviewing_ || review_wanted_since_ != kNever) {
    return;
  }
  bool has_damage = false;
  for (const auto& [path, fault] : faults_.all()) {
    if (!fault.reported_as || fault.is_repaired ||
        (policy::calls_for_action(fault, options()) && !fault.after_failed_repair)) {
      return;
    }
    has_damage |= fault.finding.severity() == Severity::damage;
  }
  std::vector<Step> steps = has_damage ? latest_report_->advice : std::vector<Step>();
  steps.resize(std::min(steps.size(), policy::kMostAdviceSteps));
  // The notes may have figures that change, such as the free space.
  if (std::ranges::equal(steps, logged_advice_, {}, &Step::command, &Step::command)) {
    return;
  }
  for (const Step& step : steps) {
    tasks_.emit({.kind = Event::Kind::warning, .store = store_.root, .message = advice_line(step)});
  }
  logged_advice_ = std::move(steps);
}

void WatchedStore::start_protection(Turn& turn, const RecentActivity& recent) {
  const bool has_unhashed = live_.unhashed() > 0;
  if (!options().protect || is_protecting_ || seals_.is_running() ||
      protection_wanted_since_ == kNever || !exists() ||
      !turn.has_reached(protection_retry_.next_try) ||
      (has_unhashed &&
       !turn.has_reached(protection_wanted_since_ + policy::kLongestWaitToProtect))) {
    return;
  }
  is_protecting_ = true;
  protection_wanted_since_ = kNever;
  // A manifest's copy is replaced only once all its blobs are intact, so while any is in doubt,
  // this run and the next cover the whole store.
  const bool is_in_doubt = has_unhashed || !faults_.all().empty();
  std::set<StorePath> paths;
  if (unprotected_ && !is_in_doubt && can_scan_parts(store_, options())) {
    paths = std::move(*unprotected_);
  } else {
    std::erase_if(protected_, [&](const StorePath& path) { return live_.find(path) == nullptr; });
  }
  unprotected_.reset();
  if (!is_in_doubt) {
    unprotected_.emplace();
  }
  repair::ProtectOptions chosen = *options().protect;
  chosen.lock_share = lock_share_;
  chosen.known_intact = protected_;
  start([known = knowledge(recent), paths = std::move(paths), chosen = std::move(chosen)](
            Resources& resources) { return protect(resources, known, paths, chosen); },
        [this](const Protection* protection) { take_protection(protection); });
}

void WatchedStore::take_protection(const Protection* protection) {
  is_protecting_ = false;
  for (std::size_t i = 0; protection != nullptr && i < protection->files.size(); ++i) {
    const repair::ProtectedFile& file = protection->files[i];
    if (file.digest) {
      protected_.insert(file.path);
    }
    if (file.is_new) {
      want_review_if_useful();
      tasks_.emit({Event::Kind::made_safe, store_.root, file.path.text(), file.digest});
    }
  }
  if (protection != nullptr && protection->error.empty()) {
    protection_retry_ = {};
    return;
  }
  // A single failure may only mean that a file was removed meanwhile.
  if (protection != nullptr && protection_retry_.failures == 1) {
    tasks_.warn(protection->error);
  }
  policy::back_off(protection_retry_, tasks_.now());
  want_protection(std::nullopt);
}

// Opens

Ruling WatchedStore::rule_on(PendingOpen& open, Match match) {
  const std::optional<StorePath> path = live_.path_of(open.held);
  if (!path) {
    return Ruling::not_here;
  }
  const TrackedBlob& blob = *live_.find(*path);
  const Blob& listed = live_.listed(blob);
  const bool has_its_name = open.held.path.string().ends_with(blob.path_end);
  // The records that distinguish an edit of a plain file from corruption may have changed with it.
  const bool needs_scan =
      listed.plain && !open.is_matched && !blob.file->is_unchanged(open.held.file);
  if ((!has_its_name || needs_scan) && match == Match::by_name) {
    return Ruling::not_here;
  }
  if (!std::exchange(open.is_matched, true)) {
    live_.note_file(*path, open.held.file, tasks_.now());
  }
  open.needs_own_verdict = has_its_name && policy::may_deny_opens(inventory(), blob);
  if (blob.is_intact()) {
    // Another store that has this file may have removed it from the guard's list.
    tasks_.guard()->add_verified(*blob.file,
                                 has_its_name ? blob.path_end : open.held.path.string());
    return Ruling::intact;
  }
  open.subject = {.store = store_.root, .path = path->text(), .digest = listed.digest};
  OpenFault* const fault = faults_.find(path->text());
  const Ruling ruling = policy::rule_on_open(open, inventory(), blob, fault, options());
  if (ruling == Ruling::wait_for_new_hash) {
    live_.mark_as_possibly_changed(*path);
  }
  if (ruling == Ruling::wait || ruling == Ruling::wait_for_new_hash) {
    const bool is_first_wait = !std::exchange(open.has_waited, true);
    if (awaited_.insert(*path).second && is_first_wait) {
      live_.edit(*path, [](TrackedBlob& awaited) { awaited.retry.next_try = kLongAgo; });
    }
  } else if (ruling != Ruling::modified && fault != nullptr &&
             fault->finding.kind != FindingKind::no_digest) {
    faults_.report_once(*fault);
  }
  return ruling;
}

void WatchedStore::identify_by_name(PendingOpen& open) const {
  const std::string path_end = '/' + open.held.name();
  for (const auto& [path, blob] : live_.blobs()) {
    const Blob& listed = live_.listed(blob);
    if (blob.path_end == path_end && path_end.find(listed.digest.hex) != std::string::npos &&
        !listed.plain && policy::may_deny_opens(inventory(), blob)) {
      open.subject = {.store = store_.root, .path = path.text(), .digest = listed.digest};
      open.needs_own_verdict = true;
      return;
    }
  }
}

}  // namespace blobcheck::watch
