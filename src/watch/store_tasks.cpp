#include "watch/store_tasks.h"

#include "domain/messages/blobs.h"
#include "domain/messages/watching.h"
#include "platform/process.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/set_aside.h"
#include "repair/store_repair.h"

namespace blobcheck::watch {
namespace {

using about_watching::Plain;
using engine::Outcome;

// A repair records the mtime of a file that it has patched, so that is given even without a read.
Outcome left_unread(const platform::FileInfo& file = {}) {
  return {.info = file, .detail = Plain::not_read_yet};
}

// Nothing for an absent file, which takes no read to judge.
std::optional<Outcome> recall_outcome(const StoreKnowledge& knowledge, const Blob& blob) {
  const auto file = platform::info_if_known(blob.path.under(knowledge.store.root));
  const auto known = knowledge.outcomes.find(blob.path);
  if (known == knowledge.outcomes.end()) {
    return file ? std::optional(left_unread()) : std::nullopt;
  }
  const Outcome& outcome = known->second;
  if (!file) {
    return outcome.status == Outcome::Status::unreadable ? std::optional(outcome) : std::nullopt;
  }
  return file->is_unchanged(outcome.info) ? outcome : left_unread(*file);
}

Stillness stillness_in(Resources& resources, const StoreKnowledge& knowledge,
                       const std::string& inner, bool is_awaited = false) {
  const Path path = StorePath::parse_or_top(inner).under(knowledge.store.root);
  const platform::FileInfo file = platform::info_if_known(path).value_or(platform::FileInfo());
  // A blob is only ordered for an open once it was seen to have no writer.
  FileHistory history{.last_write = is_awaited
                                        ? LastWrite::closed
                                        : last_write_to(path.filename().string(), knowledge.writes),
                      .is_awaited = is_awaited};
  // Nobody has followed this file, so its own time must tell, even if a server gave it.
  const std::chrono::nanoseconds age(platform::nanoseconds_since_1970() - file.identity.ctime_ns);
  history.file = file;
  history.seen_since = Clock::now() - std::min<Clock::duration>(std::chrono::abs(age), kQuietTime);
  return stillness_of(resources, path, file, history);
}

bool is_unfinished(Resources& resources, const StoreKnowledge& knowledge, const Finding& finding) {
  const Stillness still = stillness_in(resources, knowledge, finding.path);
  return still.is_being_written || Clock::now() < still.quiet_since + kQuietTime;
}

Finding as_being_written(const Finding& finding) {
  return {FindingKind::unstable, finding.path, Plain::being_written, finding.models};
}

// A Checker on a fresh reading of the store, and what it needs to last.
class InformedChecker {
 public:
  InformedChecker(Resources& resources, const stores::Store& store, bool keeps_state,
                  verify::Checker::Informant informant)
      : state_(keeps_state && resources.state_directory
                   ? std::make_unique<state::StoreState>(*resources.state_directory, store.root)
                   : nullptr),
        checker_(store, store.read(resources.stop), resources.options.scope,
                 resources.context(resources.options.reading, state_.get())) {
    checker_.rely_on(std::move(informant));
  }

  verify::Checker& operator*() { return checker_; }
  verify::Checker* operator->() { return &checker_; }

 private:
  std::unique_ptr<state::StoreState> state_;
  verify::Checker checker_;
};

// So that a repair leaves alone the manifests and parts that are not its business.
stores::Store as_ordered(Resources& resources, const StoreKnowledge& knowledge,
                         const RepairOrder& order) {
  stores::Store store = knowledge.store;
  store.read = [&](const stores::ReadContext& reading) {
    Inventory inventory = knowledge.store.read(reading);
    for (Finding& finding : inventory.findings) {
      if (finding.kind == FindingKind::manifest_invalid &&
          !reading.substitutes.contains(StorePath::parse_or_top(finding.path)) &&
          (!order.paths.contains(finding.path) || is_unfinished(resources, knowledge, finding))) {
        finding = as_being_written(finding);
      }
    }
    std::erase_if(inventory.undigested, [&](const UndigestedFile& file) {
      return !order.paths.contains(file.path.text());
    });
    return inventory;
  };
  return store;
}

std::optional<Outcome> outcome_for_order(Resources& resources, const StoreKnowledge& knowledge,
                                         const RepairOrder& order, const Blob& blob) {
  const bool is_ordered = order.paths.contains(blob.path.text());
  const auto known = knowledge.outcomes.find(blob.path);
  // A manifest that comes back is judged by its blobs, which nothing may have named so far.
  if (order.covers_manifests && known == knowledge.outcomes.end()) {
    const bool is_finished = !is_unfinished(resources, knowledge, {.path = blob.path.text()});
    return is_finished ? std::nullopt : std::optional(left_unread());
  }
  std::optional<Outcome> outcome = recall_outcome(knowledge, blob);
  if (outcome && outcome->is_intact()) {
    return outcome;
  }
  if (!is_ordered ||
      stillness_in(resources, knowledge, blob.path.text(), order.is_awaited).is_being_written) {
    return left_unread(outcome ? outcome->info : platform::FileInfo());
  }
  return outcome;
}

}  // namespace

Review review(Resources& resources, const StoreKnowledge& knowledge,
              const std::map<std::string, Finding>& tried) {
  InformedChecker checker(resources, knowledge.store, false,
                          std::bind_front(recall_outcome, std::cref(knowledge)));
  if (resources.options.protect) {
    repair::use_records_of_protection(*checker, *resources.options.protect);
  }
  Review result{checker->check()};
  StoreReport& report = result.report;
  repair::point_out_quarantined(report, checker->inventory());
  for (Finding& finding : report.findings) {
    const bool is_of_blob = knowledge.outcomes.contains(StorePath::parse_or_top(finding.path));
    if (const auto* const unread = finding.message.as<about_blobs::NotReached>()) {
      finding.message = Message(unread->known.empty() ? Plain::not_read_yet : unread->known);
    } else if (!is_of_blob && finding.severity() == Severity::damage &&
               is_unfinished(resources, knowledge, finding)) {
      finding = as_being_written(finding);
      result.saw_writing = true;
    } else if (const auto earlier = tried.find(finding.path); earlier != tried.end()) {
      finding.actions = earlier->second.actions;
    }
  }
  sort_findings(report.findings);
  report.grade_models();
  repair::Invocation invocation = resources.options.invocation;
  invocation.has_run_repair = resources.options.repair && !tried.empty();
  repair::advise(report, knowledge.store, checker->inventory(), invocation);
  return result;
}

StoreReport repair(Resources& resources, const StoreKnowledge& knowledge, const RepairOrder& order,
                   const std::shared_ptr<repair::LockShare>& lock_share) {
  const Options& options = resources.options;
  const auto fate =
      options.quarantine ? repair::Unrepaired::go_if_harmless : repair::Unrepaired::stay;
  InformedChecker checker(
      resources, as_ordered(resources, knowledge, order), true,
      [&](const Blob& blob) { return outcome_for_order(resources, knowledge, order, blob); });
  if (!options.repair) {
    StoreReport report = checker->check();
    repair::StoreLock lock(checker->inventory(), resources.stop, lock_share);
    repair::set_damage_aside(report, *checker, fate, options.wording, &lock);
    return report;
  }
  repair::RepairOptions repair = *options.repair;
  repair.lock_share = lock_share;
  // A backup drive may come and go.
  std::erase_if(repair.from, [](const Path& source) { return !platform::info_if_known(source); });
  return repair::repair_store(*checker, repair, fate, options.wording);
}

Protection protect(Resources& resources, const StoreKnowledge& knowledge,
                   const repair::ProtectOptions& options) {
  InformedChecker checker(resources, knowledge.store, true,
                          std::bind_front(recall_outcome, std::cref(knowledge)));
  repair::use_records_of_protection(*checker, options);
  StoreReport report = checker->check();
  auto files = repair::protect_store(report, *checker, options);
  return {std::move(files), std::move(report.errors)};
}

}  // namespace blobcheck::watch
