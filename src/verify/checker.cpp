#include "verify/checker.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "domain/messages/blobs.h"
#include "engine/small_file_hasher.h"
#include "platform/error.h"
#include "platform/limits.h"
#include "verify/guess.h"
#include "verify/misnamed.h"

namespace blobcheck::verify {
namespace {

using namespace std::chrono_literals;
using engine::Outcome;
using engine::Target;

constexpr int kMostLooks = 5;

// Otherwise the blobs that such a manifest names would pass for checked.
void distrust_unread_manifests(const Inventory& inventory, Outcomes& outcomes) {
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (inventory.blobs[i].is_unread_manifest && outcomes[i] && outcomes[i]->is_intact()) {
      outcomes[i]->status = Outcome::Status::unstable;
      outcomes[i]->detail = about_blobs::Plain::manifest_reads_disagree;
    }
  }
}

// Damage that only an earlier run saw is told for want of a read, too.
bool is_unread(const Outcome& outcome) {
  return outcome.status == Outcome::Status::not_reached ||
         (outcome.status == Outcome::Status::wrong && outcome.since_ns != 0);
}

std::uint64_t expected_size(const Blob& blob) {
  return static_cast<std::uint64_t>(Inventory::declared_size(blob).value_or(platform::kPageBytes));
}

}  // namespace

Target target_for(const Blob& blob) {
  if (!blob.name_is_certain) {
    return {blob.path, blob.digest, Target::Purpose::probe};
  }
  return {blob.path, blob.digest,
          blob.is_unread_manifest ? Target::Purpose::judge_anew : Target::Purpose::judge,
          blob.format ? test_for_loadable(*blob.format) : nullptr, &blob.quarantine_parent};
}

Checker::Checker(stores::Store store, Inventory inventory, Scope scope,
                 const engine::Context& context)
    : store_(std::move(store)),
      scope_(std::move(scope)),
      engine_(inventory.root, context, scope_.name() + join(store_.models_named(), " ")),
      inventory_(std::move(inventory)) {
  narrow(store_, inventory_, scope_);
  outcomes_.resize(inventory_.blobs.size());
}

void Checker::set_outcome(std::size_t blob, std::optional<Outcome> outcome) {
  const std::lock_guard lock(mutex_);
  outcomes_.at(blob) = std::move(outcome);
}

void Checker::note_renamed(const platform::FileInfo& file) {
  for (std::size_t i = 0; file.hard_links > 1 && i < outcomes_.size(); ++i) {
    if (!outcomes_[i] || !outcomes_[i]->info.is_same_file(file)) {
      continue;
    }
    Outcome moved = *outcomes_[i];
    const auto now = platform::info_if_known(inventory_.path_to(inventory_.blobs[i].path));
    moved.info.identity.ctime_ns = now ? now->identity.ctime_ns : 0;
    if (now && now->is_unchanged(moved.info)) {
      set_outcome(i, std::move(moved));
    }
  }
}

bool Checker::is_in_scope(const Blob& blob) const {
  return !scope_.shard || scope_.shard->holds(blob.digest);
}

bool Checker::still_holds(const Blob& blob, const Outcome& outcome) const {
  using Status = Outcome::Status;
  if (!outcome.is_intact() && outcome.status != Status::wrong &&
      outcome.status != Status::not_a_file) {
    return outcome.status != Status::absent;
  }
  try {
    const auto now = context().disk.look_at(inventory_.path_to(blob.path));
    return now && now->is_unchanged(outcome.info);
  } catch (const platform::Error&) {
    return false;
  }
}

void Checker::use_records(std::vector<Path> files) {
  records_elsewhere_ = std::move(files);
  if (!records_elsewhere_.empty()) {
    refresh();
  }
}

bool Checker::refresh() {
  Inventory fresh;
  try {
    stores::ReadContext reading(context().stop, substitutes_);
    reading.records_elsewhere = records_elsewhere_;
    fresh = store_.read(reading);
  } catch (const Stopped&) {
    return false;
  }
  narrow(store_, fresh, scope_);
  for (const Model& model : inventory_.models) {
    if (!scope_.models.empty() && !has_model(store_, fresh, model.name)) {
      fresh.models.push_back(model);
      fresh.findings.push_back(
          {FindingKind::unstable, ".", about_blobs::Plain::model_was_removed, {model.name}});
    }
  }
  std::unordered_map<std::string_view, std::size_t> place_of;
  for (std::size_t i = 0; i < outcomes_.size(); ++i) {
    if (outcomes_[i]) {
      place_of.emplace(inventory_.blobs[i].path.text(), i);
    }
  }
  Outcomes kept(fresh.blobs.size());
  context().threads().for_each(
      kept.size(),
      [&](std::size_t i) {
        const Blob& blob = fresh.blobs[i];
        const auto place = place_of.find(blob.path.text());
        if (place != place_of.end() && inventory_.blobs[place->second].digest == blob.digest &&
            still_holds(blob, *outcomes_[place->second])) {
          kept[i] = outcomes_[place->second];
        }
      },
      Threads::kShortTasks);
  const std::lock_guard lock(mutex_);
  inventory_ = std::move(fresh);
  outcomes_ = std::move(kept);
  steady_.clear();
  return true;
}

Checker::Suspicions Checker::skim(const std::vector<std::size_t>& places) {
  constexpr std::size_t kBlobsInBatch = 128;
  std::uint64_t bytes = 0;
  for (const std::size_t place : places) {
    bytes += expected_size(inventory_.blobs[place]);
  }
  context().meter.begin(Activity::checking, bytes);
  Suspicions suspicions;
  const auto take = [&](std::size_t place, const engine::SmallFileHasher::Result& result) {
    const std::lock_guard lock(mutex_);
    outcomes_[place] = result.intact;
    if (result.suspicion) {
      suspicions.emplace(place, *result.suspicion);
    }
  };
  const std::size_t batches = (places.size() + kBlobsInBatch - 1) / kBlobsInBatch;
  context().threads().for_each(batches, [&](std::size_t batch) {
    const auto rest = std::span(places).subspan(batch * kBlobsInBatch);
    std::vector<Target> targets;
    for (const std::size_t place : rest.first(std::min(kBlobsInBatch, rest.size()))) {
      targets.push_back(target_for(inventory_.blobs[place]));
    }
    const auto results = engine::SmallFileHasher(inventory_.root, engine_).skim(targets);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      take(rest[i], results[i]);
    }
  });
  return suspicions;
}

void Checker::inspect_the_rest(const engine::Share& share, const std::function<bool()>& may_read) {
  std::vector<std::size_t> places;
  std::vector<std::size_t> tiny;
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    const Blob& blob = inventory_.blobs[i];
    if (!outcomes_[i] && informant_) {
      set_outcome(i, informant_(blob));
    }
    if (!outcomes_[i] && is_in_scope(blob)) {
      places.push_back(i);
      if (expected_size(blob) <= engine::SmallFileHasher::kLargestFile) {
        tiny.push_back(i);
      }
    }
  }
  const auto suspicions =
      engine::SmallFileHasher::suits(context(), tiny.size()) ? skim(tiny) : Suspicions();
  std::erase_if(places, [&](std::size_t place) { return outcomes_[place].has_value(); });
  std::vector<Target> targets;
  targets.reserve(places.size());
  for (const std::size_t place : places) {
    const auto found = suspicions.find(place);
    targets.emplace_back(target_for(inventory_.blobs[place])).suspicion =
        found != suspicions.end() ? &found->second : nullptr;
  }
  const auto take = [&](std::size_t i, const Outcome& outcome) { set_outcome(places[i], outcome); };
  std::vector<Outcome> found = engine_.inspect(targets, {take, share, may_read});
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < places.size(); ++i) {
    outcomes_[places[i]] = std::move(found[i]);
  }
}

std::optional<DoubtWatch> Checker::look_again(const Doubts& doubts) {
  DoubtWatch watch(inventory_.root, doubts);
  if (watch.may_be_half_written()) {
    (void)context().stop.sleep_until(StopCondition::Clock::now() + 250ms);
  }
  return refresh() ? std::optional(std::move(watch)) : std::nullopt;
}

void Checker::note_steady(const DoubtWatch& watch) {
  Doubts steady = watch.steady();
  const std::lock_guard lock(mutex_);
  steady_ = std::move(steady);
}

// Reading may use up the deadline, or hang, and a missing blob must be told all the same.
void Checker::inspect_doubts_first(const engine::Share& share) {
  if (std::exchange(has_inspected_, true) || !context().stop.deadline()) {
    inspect_the_rest(share);
    return;
  }
  Doubts doubts;
  inspect_the_rest(share, [&] {
    doubts = doubts_in({.findings = inventory_.findings}, inventory_, outcomes_);
    return doubts.empty();
  });
  if (doubts.empty()) {
    return;
  }
  forget_unread();
  const std::optional<DoubtWatch> watch = look_again(doubts);
  inspect_the_rest(share, [&] {
    if (watch) {
      note_steady(*watch);
    }
    return true;
  });
}

bool Checker::read(const engine::Share& share) {
  inspect_doubts_first(share);
  return forget_unread();
}

// True if there was none.
bool Checker::forget_unread() {
  const bool has_time = !context().stop.is_met();
  bool is_all_read = true;
  const std::lock_guard lock(mutex_);
  for (std::optional<Outcome>& outcome : outcomes_) {
    if (outcome && is_unread(*outcome)) {
      is_all_read = false;
      outcome = has_time ? std::nullopt : outcome;
    }
  }
  return is_all_read;
}

StoreReport Checker::assess_now() {
  inspect_doubts_first({});
  const bool is_guessed =
      inventory_.is_guessed && !some_name_is_a_digest(inventory_, outcomes_, engine_);
  {
    const std::lock_guard lock(mutex_);
    inventory_.is_guessed = is_guessed;
    drop_needless_closed_records(inventory_, outcomes_);
    distrust_unread_manifests(inventory_, outcomes_);
  }
  // What the reader's threads freed is of no use to this one, and each blob may get a finding.
  constexpr std::size_t kVeryManyBlobs = 50'000;
  if (outcomes_.size() >= kVeryManyBlobs) {
    platform::return_free_memory();
  }
  return assess(inventory_, outcomes_);
}

StoreReport Checker::settle_doubts(StoreReport report) {
  const auto give_up = [&](Unproven why) {
    const std::lock_guard lock(mutex_);
    return assess_without_unproven(inventory_, outcomes_, steady_, why);
  };
  for (int look = 1;; ++look) {
    const Doubts doubts = doubts_in(report, inventory_, outcomes_);
    if (std::includes(steady_.begin(), steady_.end(), doubts.begin(), doubts.end())) {
      return report;
    }
    report = {};
    if (look == kMostLooks) {
      return give_up(Unproven::store_kept_changing);
    }
    const std::optional<DoubtWatch> watch = look_again(doubts);
    if (!watch) {
      return give_up(Unproven::out_of_time);
    }
    report = assess_now();
    note_steady(*watch);
  }
}

void Checker::add_structure_and_totals(StoreReport& report, const Outcomes& outcomes) const {
  add_structure(report, inventory_, outcomes, examinations_, scope_);
  // Every shard tells of these, and one counts them.
  if (!scope_.shard || scope_.shard->index == 0) {
    report.blobs.unverified += static_cast<std::uint64_t>(std::count_if(
        inventory_.findings.begin(), inventory_.findings.end(),
        [](const Finding& finding) { return finding.kind == FindingKind::no_digest; }));
  }
  report.bytes_read = engine_.bytes_read();
}

StoreReport Checker::check() {
  StoreReport report = settle_doubts(assess_now());
  point_out_misnamed(report, inventory_, outcomes_, engine_);
  Examinations examinations = examine_model_files(inventory_, outcomes_, scope_, engine_);
  {
    const std::lock_guard lock(mutex_);
    examinations_ = std::move(examinations);
  }
  add_structure_and_totals(report, outcomes_);
  return report;
}

void Checker::note_change(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  changes_.push_back(finding);
}

Checker::Snapshot Checker::snapshot() const {
  const std::lock_guard lock(mutex_);
  Outcomes known = outcomes_;
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (!known[i] && is_in_scope(inventory_.blobs[i])) {
      known[i].emplace();
    }
  }
  distrust_unread_manifests(inventory_, known);
  StoreReport report = assess_without_unproven(inventory_, known, steady_, Unproven::out_of_time);
  add_structure_and_totals(report, known);
  std::set<std::pair<std::string_view, FindingKind>> changed;
  for (const Finding& change : changes_) {
    changed.emplace(change.path, change.kind);
  }
  std::erase_if(report.findings, [&](const Finding& finding) {
    return changed.contains({finding.path, finding.kind});
  });
  report.findings.insert(report.findings.end(), changes_.begin(), changes_.end());
  return {inventory_, std::move(report)};
}

}  // namespace blobcheck::verify
