#include "watch/watched_store.h"

#include "domain/messages/watching.h"
#include "platform/process.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;

// An open that comes this soon after a failed try does not get another.
constexpr auto kBetweenTriesForOpens = 1s;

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

WatchedStore::Ruling WatchedStore::rule_on(PendingOpen& open) {
  const std::optional<StorePath> path = ledger_.path_of(open.held);
  if (!path) {
    return Ruling::not_here;
  }
  if (!std::exchange(open.is_noted, true)) {
    ledger_.note(*path, open.held.file, Clock::now());
  }
  TrackedBlob& blob = *ledger_.find(*path);
  if (blob.is_sound()) {
    errands_.guard()->vouch_for(
        *blob.file);  // Another store that has this file may have dropped it.
    return Ruling::sound;
  }
  const Concern* const concern = concerns_.find(path->text());
  open.subject = {.store = view_.store.root, .path = path->text(), .digest = blob.digest};
  const bool is_spared = blob.judgement && blob.judgement->is_spared;
  // The number of a deleted file may have gone to another.
  if (concern != nullptr && concern->is_from_judgement && blob.judgement &&
      (blob.is_judged() || (!concern->is_mended && path->name() == open.held.name))) {
    open.subject.finding = concern->finding;
    open.is_damaged |= !is_spared && (concern->finding.severity() == Severity::damage ||
                                      concern->finding.message ==
                                          Message(about_watching::Plain::wrong_but_being_written));
  }
  const auto wait = [&] {
    if (!awaited_.contains(*path) && blob.reading == TrackedBlob::Reading::no && !open.has_waited) {
      blob.next_reading = kLongAgo;
    }
    open.has_waited = true;
    awaited_.insert(*path);
    return Ruling::wait;
  };
  if (!blob.is_judged() ||
      (concern != nullptr && concern->is_being_mended && !(is_spared && concern->as_left))) {
    return wait();
  }
  if (concern == nullptr || concern->finding.kind == FindingKind::no_digest) {
    return Ruling::harmless;
  }
  const Moment recently = open.held.since - kBetweenTriesForOpens;
  if (options().repair && concerns_.calls_for_action(*concern) &&
      concern->last_try_ended < recently && !(is_spared && concern->as_left)) {
    return wait();
  }
  if (concern->finding.severity() != Severity::damage && blob.judged_at < recently) {
    ledger_.look_again(*path);
    return wait();
  }
  concerns_.tell_once(*concerns_.find(path->text()));
  if (is_spared) {
    return Ruling::harmless;
  }
  return open.is_damaged ? Ruling::damaged : Ruling::no_verdict;
}

void WatchedStore::tend(Turn& turn, const Bustle& bustle) {
  start_readings(turn, bustle);
  start_syncing();
  tend_concerns(turn, bustle);
  start_review(turn, bustle);
  start_protecting(turn, bustle);
  awaited_.clear();
}

Briefing WatchedStore::briefing(const Bustle& bustle) const {
  using about_watching::Plain;
  using Status = engine::Outcome::Status;
  // Parity is made from what was read lately, and any older verdict is tested first.
  const Moment lately = Clock::now() - 10min;
  Briefing briefing{view_.store};
  briefing.outcomes.reserve(ledger_.all().size());
  for (const auto& [path, blob] : ledger_.all()) {
    engine::Outcome& outcome = briefing.outcomes[path];
    if (!blob.is_judged()) {
      continue;
    }
    outcome = blob.judgement->outcome;
    if (outcome.status == Status::verified && blob.judged_at < lately) {
      outcome.status = Status::unchanged;
      outcome.since_ns = blob.judgement->read_ns;
    } else if (!outcome.is_sound() && blob.judgement->is_being_written) {
      outcome = {.status = Status::unstable,
                 .info = outcome.info,
                 .detail = Plain::wrong_but_being_written};
    }
  }
  for (const auto& [name, when] : bustle.unclosed_names) {
    briefing.unclosed_names.insert(name);
  }
  return briefing;
}

}  // namespace blobcheck::watch
