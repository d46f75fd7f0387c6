#include "watch/watched_store.h"

#include "domain/messages/watching.h"
#include "platform/process.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;

auto faults_in(const Inventory& inventory) {
  std::vector<std::pair<FindingKind, std::string_view>> faults;
  for (const Finding& finding : inventory.findings) {
    if (finding.severity() != Severity::notice) {
      faults.emplace_back(finding.kind, finding.path);
    }
  }
  return faults;
}

bool tell_the_same(const StoreView& a, const StoreView& b) {
  return a.inventory && a.other_files == b.other_files && a.inventory->kind == b.inventory->kind &&
         a.inventory->referrers.size() == b.inventory->referrers.size() &&
         faults_in(*a.inventory) == faults_in(*b.inventory);
}

}  // namespace

void WatchedStore::take(StoreView view, Moment seen_at, bool is_routine) {
  const std::int64_t oldest_ns =
      platform::nanoseconds_since_1970() - options().reading.max_age.count();
  const bool has_changed = ledger_.take(view, seen_at, is_routine ? oldest_ns : 0);
  if (has_changed || !tell_the_same(view_, view)) {
    ++views_changed_;
    want_review();
    protection_wanted_since_ = std::min(protection_wanted_since_, Clock::now());
  } else if (is_routine && options().keep_report) {
    want_review();  // Its time shows a monitor that the watch is alive.
  }
  view.blobs = {};
  view_ = std::move(view);
  is_sync_due_ = true;
  // A manifest that came since may say whose a damaged blob is, or that it is a licence.
  for (const StorePath& path : ledger_.unsettled()) {
    weigh(path);
  }
}

void WatchedStore::note_closed(const std::string& name) {
  if (view_.hides_changes) {
    ledger_.doubt_those_named(name);
  }
}

void WatchedStore::abandon() {
  ledger_.clear();
}

void WatchedStore::want_review() {
  review_wanted_since_ = std::min(review_wanted_since_, Clock::now());
}

void WatchedStore::tend(LoopTime& time, const RecentChanges& recent) {
  start_readings(time, recent);
  start_syncing();
  tend_concerns(time, recent);
  start_review(time, recent);
  start_protecting(time, recent);
  awaited_.clear();
}

StoreKnowledge WatchedStore::knowledge(const RecentChanges& recent) const {
  using about_watching::Plain;
  using Status = engine::Outcome::Status;
  // Parity is made from what was read lately, and any older verdict is tested first.
  const Moment lately = Clock::now() - 10min;
  StoreKnowledge knowledge{view_.store};
  knowledge.outcomes.reserve(ledger_.all().size());
  for (const auto& [path, blob] : ledger_.all()) {
    engine::Outcome& outcome = knowledge.outcomes[path];
    if (!blob.is_judged()) {
      continue;
    }
    outcome = blob.judgement->outcome;
    if (outcome.status == Status::verified && blob.judged_at < lately) {
      outcome.status = Status::unchanged;
      outcome.since_ns = blob.judgement->read_ns;
    } else if (!outcome.is_intact() && blob.judgement->is_being_written) {
      outcome = {.status = Status::unstable,
                 .info = outcome.info,
                 .detail = Plain::wrong_but_being_written};
    }
  }
  knowledge.writes = recent.writes;
  return knowledge;
}

}  // namespace blobcheck::watch
