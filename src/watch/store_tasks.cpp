#include "watch/store_tasks.h"

#include "advice/store_facts.h"
#include "domain/failure.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/set_aside.h"
#include "repair/store_repair.h"
#include "state/store_state.h"
#include "verify/check.h"
#include "watch/hashing.h"
#include "watch/scan.h"

namespace blobcheck::watch {
namespace {

using engine::Outcome;

// An engine for one store, with the state that it needs for as long as it lives.
class StoreEngine {
 public:
  StoreEngine(Resources& resources, const Path& root)
      : state_(resources.state_directory
                   ? std::make_unique<state::StoreState>(*resources.state_directory, root)
                   : nullptr),
        engine_(root, resources.context(resources.options.reading, state_.get())) {}

  engine::Engine& get() { return engine_; }

 private:
  std::unique_ptr<state::StoreState> state_;
  engine::Engine engine_;
};

// A repair records the mtime of a file that it has patched, so that is given even without a read.
Outcome left_unread(const platform::FileInfo& file = {}) {
  return {.info = file};
}

// The watch's verdict, if it still holds. Nothing for an absent file, which takes no read to judge.
std::optional<Outcome> recall_outcome(const StoreKnowledge& knowledge, const Blob& blob) {
  const auto file = platform::info_if_known(blob.path.under(knowledge.store.root));
  const auto known = knowledge.outcomes.find(blob.path);
  if (known == knowledge.outcomes.end() || known->second.digest != blob.digest) {
    return file ? std::optional(left_unread()) : std::nullopt;
  }
  const Outcome& outcome = known->second.outcome;
  if (!file) {
    return outcome.status == Outcome::Status::unreadable ? std::optional(outcome) : std::nullopt;
  }
  return file->is_unchanged(outcome.info) ? outcome : left_unread(*file);
}

std::shared_ptr<const StoreFacts> facts_for_review(const Options& options,
                                                   const ReviewRequest& request,
                                                   const verify::CheckResult& checked) {
  StoreFacts facts = advice::facts_of_scope(request.store, options.scope, request.began_ns);
  advice::add_facts_of_check(facts, checked, options.protect ? options.protect->to : std::nullopt);
  try {
    if (options.keep_report && !facts.own_parents.empty()) {
      facts.quarantine = advice::measure_quarantine(request.store.root, facts.own_parents);
    }
  } catch (const Failure&) {
    facts.quarantine = {};  // Whatever needs the quarantine will report what is wrong with it.
  }
  return std::make_shared<const StoreFacts>(std::move(facts));
}

// Decides what one repair may read and change. The store may have changed since the watch asked for
// it, so each answer is of the file as it is now.
class BatchScope {
 public:
  BatchScope(Resources& resources, const StoreKnowledge& knowledge, const RepairBatch& batch,
             const Inventory& inventory)
      : resources_(resources), knowledge_(knowledge), batch_(batch) {
    for (const Finding& finding : inventory.findings) {
      others_.insert(finding.path);
    }
    for (const UndigestedFile& file : inventory.undigested) {
      others_.insert(file.path.text());
    }
  }

  [[nodiscard]] std::optional<Outcome> outcome_for(const Blob& blob) const {
    if (is_new_blob(blob.path)) {
      return may_change(blob.path.text()) ? std::nullopt : std::optional(left_unread());
    }
    std::optional<Outcome> outcome = recall_outcome(knowledge_, blob);
    if ((outcome && outcome->is_intact()) || may_change(blob.path.text())) {
      return outcome;
    }
    return left_unread(outcome ? outcome->info : platform::FileInfo());
  }

  [[nodiscard]] bool may_change(const std::string& text) const {
    const StorePath inner = StorePath::parse_or_top(text);
    if (!batch_.paths.contains(text) && !is_new_blob(inner)) {
      return false;
    }
    const Path path = inner.under(knowledge_.store.root);
    const auto known = knowledge_.outcomes.find(inner);
    if (known == knowledge_.outcomes.end()) {
      return !is_unfinished(resources_, path, knowledge_.recent);
    }
    if (const auto file = platform::info_if_known(path);
        file && !file->is_unchanged(known->second.outcome.info)) {
      return false;
    }
    // An open gets a repair only once the blob was seen to have no writer.
    const LastWrite last_write =
        batch_.is_awaited ? LastWrite::closed : knowledge_.recent.last_write_to(inner.name());
    return !write_activity_of(resources_, path, last_write, batch_.is_awaited).is_being_written;
  }

 private:
  // A restored manifest is judged by its blobs, which nothing may have named so far.
  [[nodiscard]] bool is_new_blob(const StorePath& path) const {
    return batch_.is_of_metadata && !knowledge_.outcomes.contains(path) &&
           !others_.contains(path.text());
  }

  Resources& resources_;
  const StoreKnowledge& knowledge_;
  const RepairBatch& batch_;
  std::set<std::string> others_;  // Files that are known, and are no blobs.
};

// curl, cp and a training run write a model's parts one after another, under their final names.
std::set<StorePath> parts_still_to_come(Resources& resources, const Inventory& inventory,
                                        const RecentActivity& recent) {
  const auto model_of = [&](const UndigestedFile& file) {
    return file.uses.empty() ? "" : inventory.referrers[file.uses.front().referrer].model;
  };
  std::map<std::string, std::vector<StorePath>> absent;
  for (const UndigestedFile& file : inventory.undigested) {
    if (file.is_absent_part) {
      absent[model_of(file)].push_back(file.path);
    }
  }
  std::set<StorePath> parts;
  for (const UndigestedFile& file : inventory.undigested) {
    const auto lacking = file.is_absent_part ? absent.end() : absent.find(model_of(file));
    if (lacking != absent.end() && is_unfinished(resources, inventory.path_to(file.path), recent)) {
      parts.insert(lacking->second.begin(), lacking->second.end());
    }
  }
  return parts;
}

}  // namespace

Review review(Resources& resources, ReviewRequest request) {
  const Options& options = resources.options;
  engine::Engine engine(request.store.root, resources.context(options.reading, nullptr));
  verify::Observations known{request.inventory, std::move(request.outcomes)};
  // Only the records under --to show that a manifest has changed although nothing wrote to it. A
  // scan does not read them, since a backup drive may hang and opens wait for scans.
  if (options.protect && options.protect->to) {
    const stores::Store store = repair::with_records_from(request.store, {*options.protect->to});
    if (auto fresh = verify::refresh({store, options.scope, engine}, known)) {
      known = std::move(*fresh);
    }
  }
  const Inventory& inventory = *known.inventory;
  for (std::size_t i = 0; i < known.outcomes.size(); ++i) {
    if (!known.outcomes[i] && platform::info_if_known(inventory.path_to(inventory.blobs[i].path))) {
      known.outcomes[i] = left_unread();  // It has only just arrived.
    }
  }
  verify::CheckResult checked = verify::check(
      {request.store, options.scope, engine, /*may_list_again=*/false}, std::move(known));
  if (options.keeps_history || options.keep_report) {
    checked.report.facts = facts_for_review(options, request, checked);
  }
  Review result{std::move(checked.report)};
  StoreReport& report = result.report;
  repair::point_out_quarantined(report, inventory);
  std::unordered_set<std::string_view> damaged_blobs;
  for (std::size_t i = 0; i < checked.outcomes.size(); ++i) {
    if (checked.outcomes[i] && !checked.outcomes[i]->is_intact()) {
      damaged_blobs.insert(inventory.blobs[i].path.text());
    }
  }
  const std::set<StorePath> to_come = parts_still_to_come(resources, inventory, request.recent);
  for (Finding& finding : report.findings) {
    if (finding.kind == FindingKind::not_reached) {
      finding.message = kNotCheckedYet;
    } else if (finding.kind == FindingKind::missing &&
               to_come.contains(StorePath::parse_or_top(finding.path))) {
      finding.kind = FindingKind::unstable;
      finding.message = "it is not there yet, and another part of its model is being written";
      result.saw_writing = true;
    } else if (finding.severity() == Severity::damage && !damaged_blobs.contains(finding.path) &&
               is_unfinished(resources, inventory.path_to(StorePath::parse_or_top(finding.path)),
                             request.recent)) {
      finding = as_being_written(finding);
      result.saw_writing = true;
    } else if (const auto failed = request.failed_repairs.find(finding.path);
               failed != request.failed_repairs.end()) {
      finding.actions = failed->second.actions;
    }
  }
  sort_findings(report.findings);
  report.grade_models();
  auto invocation = options.invocation;
  invocation.has_run_repair = options.repair && !request.failed_repairs.empty();
  advice::advise(report, request.store, inventory, invocation);
  return result;
}

StoreReport repair_batch(Resources& resources, const StoreKnowledge& knowledge,
                         const RepairBatch& batch,
                         const std::shared_ptr<repair::LockShare>& lock_share) {
  const UrgentRead urgent(resources);
  const Options& options = resources.options;
  const stores::Store store =
      repair::with_records_from(knowledge.store, options.backup_directories());
  verify::Observations known = verify::start_with(store, store.read(resources.stop), options.scope);
  const BatchScope scope(resources, knowledge, batch, *known.inventory);
  for (const Blob& blob : known.inventory->blobs) {
    known.outcomes.push_back(scope.outcome_for(blob));
  }

  StoreEngine engine(resources, store.root);
  const verify::CheckContext context{store, options.scope, engine.get()};
  const repair::Selection selection = [&](const std::string& path) {
    return scope.may_change(path);
  };
  const auto unrepaired = options.quarantine && !batch.is_first_pass
                              ? repair::Unrepaired::go_if_harmless
                              : repair::Unrepaired::stay;
  if (!options.repair) {
    verify::CheckResult checked = verify::check(context, std::move(known));
    repair::StoreLock lock(*checked.inventory, resources.stop, lock_share);
    repair::set_damage_aside(context, checked, selection, unrepaired, lock);
    return std::move(checked.report);
  }
  repair::RepairOptions chosen = *options.repair;
  chosen.lock_share = lock_share;
  // A backup drive may come and go.
  std::erase_if(chosen.from, [](const Path& source) { return !platform::info_if_known(source); });
  if (batch.is_first_pass) {
    chosen.offline = true;
    chosen.mirrors.clear();
  }
  return repair::repair_store(context, std::move(known), selection, chosen, unrepaired).report;
}

Protection protect(Resources& resources, const StoreKnowledge& knowledge,
                   const std::set<StorePath>& paths, const repair::ProtectOptions& options) {
  const stores::Store store =
      options.to ? repair::with_records_from(knowledge.store, {*options.to}) : knowledge.store;
  stores::ReadContext reading(resources.stop);
  reading.only = parts_with(store, paths);
  verify::Observations known =
      verify::start_with(store, store.read(reading), resources.options.scope);
  for (const Blob& blob : known.inventory->blobs) {
    known.outcomes.push_back(recall_outcome(knowledge, blob));
  }
  StoreEngine engine(resources, store.root);
  const verify::CheckContext context{.store = store,
                                     .scope = resources.options.scope,
                                     .engine = engine.get(),
                                     .is_part = !reading.only.empty()};
  verify::CheckResult checked = verify::check(context, std::move(known));
  Protection protection{repair::protect_store(context, checked, options)};
  if (!checked.report.errors.empty()) {
    protection.error = checked.report.errors.front();
  }
  return protection;
}

}  // namespace blobcheck::watch
