#include "watch/store_tasks.h"

#include "domain/messages/blobs.h"
#include "domain/messages/watching.h"
#include "platform/process.h"
#include "repair/protection/layout.h"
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

// A fresh reading of the store, with the outcomes that the watch has.
struct InformedCheck {
  InformedCheck(Resources& resources, stores::Store given, bool keeps_state,
                const std::function<std::optional<Outcome>(const Blob&)>& outcome_of)
      : store(std::move(given)),
        state(keeps_state && resources.state_directory
                  ? std::make_unique<state::StoreState>(*resources.state_directory, store.root)
                  : nullptr),
        engine(store.root, resources.context(resources.options.reading, state.get())),
        context{store, resources.options.scope, engine},
        known(verify::start_with(store, store.read(resources.stop), context.scope)) {
    for (const Blob& blob : known.inventory->blobs) {
      known.outcomes.push_back(outcome_of(blob));
    }
  }

  stores::Store store;
  std::unique_ptr<state::StoreState> state;
  engine::Engine engine;
  verify::CheckContext context;
  verify::Observations known;
};

stores::Store with_protection(const stores::Store& store, const std::optional<Path>& to) {
  return to ? repair::with_records_from(store, {*to}) : store;
}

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
  InformedCheck informed(
      resources,
      with_protection(knowledge.store,
                      resources.options.protect.value_or(repair::ProtectOptions()).to),
      false, std::bind_front(recall_outcome, std::cref(knowledge)));
  verify::CheckResult checked = verify::check(informed.context, informed.known);
  Review result{std::move(checked.report)};
  StoreReport& report = result.report;
  repair::point_out_quarantined(report, *checked.inventory);
  for (Finding& finding : report.findings) {
    const bool is_of_blob = knowledge.outcomes.contains(StorePath::parse_or_top(finding.path));
    if (finding.kind == FindingKind::not_reached) {
      const auto known = knowledge.outcomes.find(StorePath::parse_or_top(finding.path));
      finding.message = is_of_blob && !known->second.detail.empty() ? Message(known->second.detail)
                                                                    : Message(Plain::not_read_yet);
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
  advice::Invocation invocation = resources.options.invocation;
  invocation.has_run_repair = resources.options.repair && !tried.empty();
  advice::advise(report, knowledge.store, *checked.inventory, invocation);
  return result;
}

StoreReport repair(Resources& resources, const StoreKnowledge& knowledge, const RepairOrder& order,
                   const std::shared_ptr<repair::LockShare>& lock_share) {
  const Options& options = resources.options;
  const auto fate =
      options.quarantine ? repair::Unrepaired::go_if_harmless : repair::Unrepaired::stay;
  InformedCheck informed(
      resources,
      repair::with_records_from(as_ordered(resources, knowledge, order),
                                options.repair.value_or(repair::RepairOptions()).from),
      true, [&](const Blob& blob) { return outcome_for_order(resources, knowledge, order, blob); });
  const repair::Selection selection = [&](const std::string& path) {
    return order.paths.contains(path) ||
           (order.covers_manifests && !knowledge.outcomes.contains(StorePath::parse_or_top(path)));
  };
  if (!options.repair) {
    verify::CheckResult checked = verify::check(informed.context, informed.known);
    repair::StoreLock lock(*checked.inventory, resources.stop, lock_share);
    repair::set_damage_aside(informed.context, checked, selection, fate, lock);
    return std::move(checked.report);
  }
  repair::RepairOptions repair = *options.repair;
  repair.lock_share = lock_share;
  // A backup drive may come and go.
  std::erase_if(repair.from, [](const Path& source) { return !platform::info_if_known(source); });
  return repair::repair_store(informed.context, informed.known, selection, repair, fate).report;
}

Protection protect(Resources& resources, const StoreKnowledge& knowledge,
                   const repair::ProtectOptions& options) {
  InformedCheck informed(resources, with_protection(knowledge.store, options.to), true,
                         std::bind_front(recall_outcome, std::cref(knowledge)));
  verify::CheckResult checked = verify::check(informed.context, informed.known);
  auto files = repair::protect_store(informed.context, checked, options);
  return {std::move(files), std::move(checked.report.errors)};
}

}  // namespace blobcheck::watch
