// Which blobs of a WatchedStore are read when, and what follows from each verdict.
#include "domain/messages/calls.h"
#include "domain/messages/watching.h"
#include "platform/process.h"
#include "verify/diagnosis.h"
#include "watch/watched_store.h"

namespace blobcheck::watch {
namespace {

constexpr std::size_t kLargestBatch = 1024;
// For each WatchedStore::Queue. What was there before has time, and leaves the disk to the server.
constexpr std::array<std::size_t, 5> kMostReadings{64, 1, 4, 1, 1};

// The system writes a file out by itself within half a minute.
bool may_be_unsynced(const FileIdentity& file) {
  return platform::nanoseconds_since_1970() - file.ctime_ns < 60 * kNanosPerSecond;
}

bool proves_nothing(const engine::Outcome& outcome) {
  using Status = engine::Outcome::Status;
  return outcome.status == Status::unreadable || outcome.status == Status::unstable;
}

}  // namespace

WatchedStore::Queue WatchedStore::queue_for(const StorePath& path, const TrackedBlob& blob) const {
  if (awaited_.contains(path)) {
    return Queue::awaited;
  }
  if (may_be_unsynced(blob.file->identity) || blob.judgement) {
    const bool is_large = blob.file->size() > options().reading.largest_small_blob;
    return is_large ? Queue::new_large : Queue::new_small;
  }
  return blob.needs_own_task ? Queue::old_large : Queue::old_small;
}

void WatchedStore::start_readings(LoopTime& time, const RecentChanges& recent) {
  std::map<Queue, std::vector<StorePath>> due;
  has_unread_ = false;
  for (const StorePath& path : ledger_.unsettled()) {
    const TrackedBlob& blob = ledger_.all().at(path);
    const Queue queue = queue_for(path, blob);
    const bool is_final = blob.is_judged() && !blob.judgement->is_being_written &&
                          !proves_nothing(blob.judgement->outcome);
    // An open does not wait for the rest of a batch, which reads only small blobs.
    const bool is_free =
        blob.reading == TrackedBlob::Reading::no ||
        (blob.reading == TrackedBlob::Reading::in_batch && queue == Queue::awaited);
    has_unread_ |= !blob.is_judged();
    if (!is_final && is_free && !being_repaired_.contains(blob.digest.hex) &&
        time.has_reached(blob.next_reading) && due[queue].size() < kLargestBatch) {
      due[queue].push_back(path);
    }
  }
  for (const auto& [queue, paths] : due) {
    const auto lane = static_cast<std::size_t>(queue);
    const bool is_batch = queue == Queue::new_small || queue == Queue::old_small;
    for (std::size_t i = 0; i < paths.size() && readings_.at(lane) < kMostReadings.at(lane); ++i) {
      start_reading(queue, is_batch ? paths : std::vector{paths[i]}, recent);
    }
  }
}

void WatchedStore::start_reading(Queue queue, const std::vector<StorePath>& paths,
                                 const RecentChanges& recent) {
  const bool is_batch = queue == Queue::new_small || queue == Queue::old_small;
  const auto reading = is_batch ? TrackedBlob::Reading::in_batch : TrackedBlob::Reading::alone;
  std::vector<Inquiry> inquiries;
  for (const StorePath& path : paths) {
    TrackedBlob& blob = *ledger_.find(path);
    blob.reading = reading;
    const bool is_of_use = blob.judgement && !proves_nothing(blob.judgement->outcome);
    const bool had_no_writer = blob.is_judged() && !blob.judgement->is_being_written;
    inquiries.push_back(
        {blob.index,
         {blob.file, blob.seen_since,
          had_no_writer ? LastWrite::closed : last_write_to(path.name(), recent.writes),
          queue == Queue::awaited},
         is_of_use ? blob.judgement : std::nullopt});
  }
  ++readings_.at(static_cast<std::size_t>(queue));
  const std::shared_ptr<const Inventory> inventory = view_.inventory;
  send([=](Resources& resources) { return inspect(resources, *inventory, inquiries, is_batch); },
       [=, this](const std::optional<Inspection>& inspection) {
         --readings_.at(static_cast<std::size_t>(queue));
         for (std::size_t i = 0; i < paths.size(); ++i) {
           TrackedBlob* const blob = ledger_.find(paths[i]);
           if (blob == nullptr || blob->reading != reading) {
             continue;
           }
           blob->reading = TrackedBlob::Reading::no;
           if (!inspection) {
             blob->pauses.begin_next(Clock::now());
             blob->next_reading = blob->pauses.end();
           } else if (blob->digest == inventory->blobs[inquiries[i].blob].digest) {
             take_answer(paths[i], inspection->answers[i], inspection->began);
           }
         }
         const Moment now = Clock::now();
         if (inspection && !inspection->state_problem.empty() &&
             state_problem_told_ < now - std::chrono::hours(1)) {
           state_problem_told_ = now;
           tasks_.warn(about_calls::StateProblem{inspection->state_problem});
         }
       });
}

void WatchedStore::take_answer(const StorePath& path, const Answer& answer, Moment began) {
  TrackedBlob& blob = *ledger_.find(path);
  if (ledger_.note(path, answer.file, began)) {
    want_review();
  }
  if (!answer.judgement) {
    blob.next_reading = answer.not_before;
    blob.needs_own_task = answer.needs_own_task;
    return;
  }
  const engine::Outcome& outcome = answer.judgement->outcome;
  if (answer.is_new || !blob.judgement ||
      blob.judgement->is_being_written != answer.judgement->is_being_written) {
    want_review();
  }
  ledger_.judge(path, *answer.judgement);
  blob.judged_at = answer.is_new || !outcome.is_intact() ? Clock::now() : blob.judged_at;
  if (proves_nothing(outcome)) {
    blob.pauses.begin_next(Clock::now());
    blob.next_reading = blob.pauses.end();
  } else {
    blob.pauses = {};
    blob.next_reading = blob.is_judged() ? Clock::now() + kQuietTime : kLongAgo;
  }
  if (answer.is_new && outcome.is_intact()) {
    protected_.erase(path);
    protection_wanted_since_ = std::min(protection_wanted_since_, Clock::now());
  }
  if (answer.is_new && outcome.status == engine::Outcome::Status::verified) {
    tasks_.tell({Event::Kind::verified, view_.store.root, path.text(), blob.digest});
  }
  weigh(path);
  // The first name that is a digest shows that the others are meant to be.
  const bool is_proof = blob.is_intact() && !view_.inventory->blobs[blob.index].is_listed;
  if (is_proof && !std::exchange(has_intact_name_, true) && view_.inventory->is_guessed) {
    for (const StorePath& other : ledger_.unsettled()) {
      weigh(other);
    }
  }
}

void WatchedStore::weigh(const StorePath& path) {
  const TrackedBlob& blob = ledger_.all().at(path);
  if (!blob.is_judged()) {
    return;
  }
  if (blob.is_intact()) {
    concerns_.drop(path.text());
    return;
  }
  const Inventory& inventory = *view_.inventory;
  const Blob& listed = inventory.blobs[blob.index];
  const engine::Outcome& outcome = blob.judgement->outcome;
  std::optional<Finding> finding;
  if (blob.judgement->is_being_written) {
    finding = inventory.finding_for(listed, FindingKind::unstable,
                                    about_watching::Plain::wrong_but_being_written);
  } else {
    finding =
        verify::diagnose(inventory, listed, outcome, inventory.is_guessed && !has_intact_name_);
  }
  if (finding) {
    Concern& concern = concerns_.raise(path.text(), std::move(*finding), true);
    concern.is_spared = blob.judgement->was_restored || listed.is_licence_only();
    concern.is_of_plain_file = listed.plain != nullptr;
  }
}

void WatchedStore::start_syncing() {
  if (is_syncing_ || !std::exchange(is_sync_due_, false)) {
    return;
  }
  std::map<StorePath, FileIdentity> recent;
  std::vector<StorePath> due;
  for (const auto& [path, identity] : view_.other_files) {
    if (may_be_unsynced(identity)) {
      recent.emplace(path, identity);
      if (const auto known = synced_.find(path);
          known == synced_.end() || known->second != identity) {
        due.push_back(path);
      }
    }
  }
  std::erase_if(synced_, [&](const auto& one) { return !recent.contains(one.first); });
  if (due.empty()) {
    return;
  }
  is_syncing_ = true;
  send([root = view_.store.root, due](Resources&) { return sync_finished_files(root, due); },
       [this, recent](const std::optional<std::vector<StorePath>>& synced) {
         is_syncing_ = false;
         for (const StorePath& path : synced.value_or(std::vector<StorePath>())) {
           synced_[path] = recent.at(path);
         }
       });
}

}  // namespace blobcheck::watch
