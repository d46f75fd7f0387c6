#include "operations/check.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "advice/store_facts.h"
#include "base/text.h"
#include "hash/sha256.h"
#include "operations/recording.h"
#include "operations/seal.h"
#include "operations/store_finder.h"
#include "operations/time_sharing.h"
#include "origin/online_check.h"
#include "platform/error.h"
#include "platform/machine.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "repair/protection/protect.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/set_aside.h"
#include "repair/sources/other_stores.h"
#include "repair/store_repair.h"
#include "stores/skipped_paths.h"

namespace blobcheck::operations {
namespace {

using namespace std::chrono_literals;
using Clock = Supervisor::Clock;
using Jobs = std::vector<StoreJob*>;

// What only adds notices or tidies up must not hang a run that has no deadline.
constexpr auto kCleanupTimePerStore = 3s;

// Reports of different releases get merged, so this rule must never change.
std::string machine_tag() {
  constexpr std::size_t kDigits = 12;
  const auto id = platform::machine_id();
  return id ? hash::sha256("blobcheck machine " + *id).hex.substr(0, kDigits) : "";
}

bool may_have_model(StoreJob& job, const std::string& name) {
  const Inventory* const inventory = job.listing();
  return inventory == nullptr || verify::has_model(job.store(), *inventory, name) ||
         std::any_of(inventory->findings.begin(), inventory->findings.end(),
                     [&](const Finding& finding) { return inventory->may_hide_a_model(finding); });
}

std::string unknown_model(const std::string& name, const std::deque<StoreJob>& jobs,
                          const std::vector<std::string>& known) {
  std::vector<std::string> roots;
  for (const StoreJob& job : jobs) {
    if (!job.store().is_optional) {
      roots.push_back(job.store().root.string());
    }
  }
  return fmt::format("there is no model '{}' in {}, which has {}", name, some_of(roots, 3),
                     known.empty() ? "none" : some_of(known, 12));
}

// Finds the stores, and does the work on each. Throws BadRequest for a model that no store has.
class StoreRun {
 public:
  StoreRun(const Runtime& runtime, Supervisor& supervisor, const Request& request,
           const StoreWork& work)
      : runtime_(runtime),
        supervisor_(supervisor),
        request_(request),
        call_(std::make_shared<CallState>(runtime, supervisor, request, work)),
        unseen_models_(request.models) {}

  Report run() && {
    const Clock::time_point began = Clock::now();
    report_ = {.version = BLOBCHECK_VERSION,
               .kernel = std::string(call_->settings.kernel->name),
               .started = platform::nanoseconds_since_1970() / kNanosPerSecond,
               .shard = request_.shard,
               .only_models = request_.models};
    StoreFinder finder(supervisor_, request_.stores);
    for (auto found = finder.next(); !found.empty(); found = finder.next()) {
      const bool has_every_store = jobs_.empty() && finder.has_heard_from_all();
      Jobs batch = list(found, has_every_store && found.size() == 1);
      keep_those_with_models(batch);
      if (has_every_store && !unseen_models_.empty()) {
        throw BadRequest(unknown_model(unseen_models_.front(), jobs_, known_models_));
      }
      share_time(supervisor_, *call_, batch);
      finish(batch);
    }
    collect(finder);
    report_.seconds = std::chrono::duration<double>(Clock::now() - began).count();
    return std::move(report_);
  }

 private:
  Jobs list(const std::vector<stores::Store>& found, bool is_only_store) {
    Jobs batch;
    for (const stores::Store& store : found) {
      StoreJob& job = jobs_.emplace_back(call_, store);
      if (!call_->stop.is_overdue()) {
        const auto share_ends = supervisor_.end_of_share(found.size() - batch.size() + 1);
        supervisor_.wait_for_turn(job.start_listing(supervisor_, is_only_store), share_ends);
      }
      batch.push_back(&job);
    }
    // With no other store to turn to, a slow listing is waited for.
    if (const auto* const listing = batch.size() == 1 ? batch[0]->running_stage() : nullptr) {
      supervisor_.wait(*listing);
    }
    return batch;
  }

  void keep_those_with_models(Jobs& batch) {
    const std::vector<std::string>& models = request_.models;
    std::erase_if(batch, [&](StoreJob* job) {
      if (const Inventory* const listing = job->listing();
          job->store().is_optional && listing != nullptr && listing->is_empty()) {
        return true;
      }
      const auto is_here = [&](const std::string& name) { return may_have_model(*job, name); };
      std::erase_if(unseen_models_, is_here);
      if (const Inventory* const inventory = models.empty() ? nullptr : job->listing()) {
        for (const Model& model : inventory->models) {
          add_names_of(model, *job);
        }
      }
      return !models.empty() && std::none_of(models.begin(), models.end(), is_here);
    });
    wanted_.insert(batch.begin(), batch.end());
  }

  // With its revisions, if one of them was asked for.
  void add_names_of(const Model& model, const StoreJob& job) {
    const stores::ApplicationRules& rules = job.store().rules;
    known_models_.push_back(model.name);
    if (std::ranges::any_of(request_.models, [&](const std::string& typed) {
          return rules.model_key(typed) == model.key;
        })) {
      for (const Revision& revision : model.revisions) {
        if (!revision.name.empty()) {
          known_models_.push_back(model.name + '@' + revision.name);
        }
      }
    }
  }

  // A store that is slow to answer is left running, and taken up again after the others.
  void finish(Jobs left) {
    while (!left.empty() && !call_->stop.is_given_up()) {
      for (std::size_t i = 0; i < left.size() && !call_->stop.is_given_up(); ++i) {
        if (left[i]->is_ready()) {
          supervisor_.wait_for_turn(left[i]->start_finishing(supervisor_),
                                    supervisor_.end_of_share(left.size() - i));
          (void)left[i]->running_stage();  // Lets go of a finished store at once.
        }
      }
      std::erase_if(left, [](StoreJob* job) { return !job->running_stage() && !job->is_ready(); });
      if (const auto* const stage = left.empty() ? nullptr : left.front()->running_stage()) {
        supervisor_.wait_for_turn(*stage, Clock::now());
      }
    }
  }

  void collect(const StoreFinder& finder) {
    std::vector<stores::CheckedStore> checked;
    std::string state_problem;
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (!wanted_.contains(&jobs_[i])) {
        continue;
      }
      StoreJob::Result result = jobs_[i].take_result(runtime_);
      checked.push_back({finder.found()[i], result.report.kind, result.is_empty});
      if (call_->keeps_history && !result.report.facts) {
        result.report.facts = std::make_shared<const StoreFacts>(
            advice::facts_of_scope(jobs_[i].store(), call_->scope, call_->began_ns));
      }
      result.report.only_models = jobs_[i].store().models_named();
      if (!result.report.only_models.empty() && !request_.models.empty()) {
        result.report.only_models = request_.models;
      }
      if (result.is_empty && request_.models.empty()) {
        result.report.notes.emplace_back(
            "This store is empty. If you have models, they are somewhere else: a service has its "
            "own settings, and may keep them in another directory.");
      }
      std::ranges::move(result.warnings, std::back_inserter(report_.warnings));
      std::ranges::move(std::exchange(result.report.errors, {}),
                        std::back_inserter(report_.errors));
      state_problem = state_problem.empty() ? result.state_problem : state_problem;
      report_.stores.push_back(std::move(result.report));
    }
    if (!checked.empty()) {
      report_skipped_paths(checked);
      const std::string problem = clear_out_checkpoints(checked.front().store.root);
      state_problem = state_problem.empty() ? problem : state_problem;
    }
    for (StoreReport& unchecked : finder.unchecked()) {
      report_.stores.push_back(std::move(unchecked));
    }
    if (!unseen_models_.empty() && finder.has_heard_from_all()) {
      report_.errors.push_back(unknown_model(unseen_models_.front(), jobs_, known_models_));
    }
    if (request_.reading.max_age && !request_.reading.quick) {
      report_.warnings.emplace_back("--max-age has no effect without --quick");
    }
    const std::string history_problem =
        call_->keeps_history ? record_run(runtime_, supervisor_, request_, report_) : "";
    if (!state_problem.empty()) {
      report_.warnings.emplace_back(state_problem +
                                    " (saved state only saves time; the verdict stands)");
    } else if (!history_problem.empty()) {
      report_.warnings.push_back(history_problem);
    }
    report_scope_of_parts();
    name_this_machine(report_, request_);
  }

  void report_scope_of_parts() {
    const auto is_whole = [](const StoreReport& store) { return store.only_models.empty(); };
    if (request_.models.empty() && std::ranges::none_of(report_.stores, is_whole)) {
      for (const StoreReport& store : report_.stores) {
        report_.only_models.insert(report_.only_models.end(), store.only_models.begin(),
                                   store.only_models.end());
      }
      sort_unique(report_.only_models);
    }
  }

  void report_skipped_paths(const std::vector<stores::CheckedStore>& checked) {
    if (!request_.models.empty() || call_->stop.is_given_up()) {
      return;
    }
    auto search = supervisor_.start(
        [checked, stop = call_->stop] { return stores::skipped_path_notices(checked, stop); });
    std::vector<std::vector<Finding>> notices{
        {stores::unfinished_search_notice(checked.front().store.root)}};
    if (supervisor_.wait_for_turn(
            search.done, Clock::now() + kCleanupTimePerStore * (std::ssize(checked) + 1))) {
      notices = search.take();
    }
    for (std::size_t i = 0; i < notices.size(); ++i) {
      if (std::vector<Finding>& findings = report_.stores[i].findings; !notices[i].empty()) {
        findings.insert(findings.end(), notices[i].begin(), notices[i].end());
        sort_findings(findings);
      }
    }
  }

  std::string clear_out_checkpoints(const Path& any_store) {
    if (!call_->parts.state_directory || call_->stop.is_overdue()) {
      return {};
    }
    auto clearing = supervisor_.start([directory = *call_->parts.state_directory, any_store] {
      state::StoreState state(directory, any_store);
      state.clear_out_checkpoints();
      return state.first_problem();
    });
    const bool is_done =
        supervisor_.wait_for_turn(clearing.done, Clock::now() + kCleanupTimePerStore);
    return is_done ? clearing.take() : std::string();
  }

  const Runtime& runtime_;
  Supervisor& supervisor_;
  const Request& request_;
  const std::shared_ptr<CallState> call_;
  std::deque<StoreJob> jobs_;  // One for each store that was found, in that order.
  std::set<const StoreJob*> wanted_;
  std::vector<std::string> unseen_models_;
  std::vector<std::string> known_models_;
  Report report_;
};

repair::Unrepaired fate_of_damage(const Request& request) {
  if (!request.quarantine) {
    return repair::Unrepaired::stay;
  }
  return request.is_unattended ? repair::Unrepaired::go_if_harmless
                               : repair::Unrepaired::go_to_quarantine;
}

repair::RepairOptions with_sources_checked(repair::RepairOptions options) {
  // A backup drive that is not mounted must not keep a server from starting.
  std::erase_if(options.from, [&](const Path& source) {
    return options.is_unattended && !platform::info_if_known(source);
  });
  for (Path& source : options.from) {
    try {
      if (!platform::info_of(source)) {
        throw BadRequest(fmt::format("--from: {} does not exist", source));
      }
    } catch (const platform::Error& error) {
      throw BadRequest("--from: " + error.message());
    }
    source = platform::absolute_path(source);
  }
  return options;
}

origin::CheckWork with_publishers(const Request& request, origin::CheckWork work) {
  return [options = request.publishers, repairs = request.repairs, work = std::move(work)](
             const verify::CheckContext& context, verify::Observations known) {
    verify::CheckResult checked =
        origin::with_publishers(context, std::move(known), options, repairs, work);
    renew_lines_of_repaired_files(checked, context.engine);
    return checked;
  };
}

Report check_and_protect(const Runtime& runtime, const Request& request, const Call& call,
                         const std::optional<repair::ProtectOptions>& protection) {
  StoreWork work{.invocation = invocation_of(request),
                 .is_read_only = !request.quarantine && !protection};
  work.invocation.other_stores = std::make_shared<repair::OtherStores>(runtime.parts().pool);
  if (protection && protection->to) {
    work.record_directories = {*protection->to};
    work.protects_to = protection->to;
  }
  work.run = [protection, fate = fate_of_damage(request)](const verify::CheckContext& context,
                                                          verify::Observations known) {
    verify::CheckResult checked = verify::check(context, std::move(known));
    repair::point_out_quarantined(checked.report, *checked.inventory);
    if (protection) {
      repair::protect_store(context, checked, *protection);
    }
    repair::StoreLock lock(*checked.inventory, context.stop());
    repair::set_damage_aside(context, checked, {}, fate, lock);
    return checked;
  };
  work.run = with_publishers(request, std::move(work.run));
  Supervisor supervisor(runtime, call);
  return StoreRun(runtime, supervisor, request, work).run();
}

}  // namespace

Report check(const Runtime& runtime, const Request& request, const Call& call) {
  return check_and_protect(runtime, request, call, std::nullopt);
}

Report protect(const Runtime& runtime, const Request& request, const Call& call) {
  return check_and_protect(runtime, request, call, request.protect);
}

Report repair(const Runtime& runtime, const Request& request, const Call& call) {
  Request repairing = request;
  repairing.repairs = true;
  repairing.repair.is_unattended = request.is_unattended;
  repairing.repair.other_stores = std::make_shared<repair::OtherStores>(runtime.parts().pool);
  Supervisor supervisor(runtime, call);
  // If a source hangs, the call is given up by now, and no store is begun.
  const repair::RepairOptions options =
      supervisor.run([given = repairing.repair] { return with_sources_checked(given); })
          .value_or(repairing.repair);
  const auto run = [options, fate = fate_of_damage(request)](const verify::CheckContext& context,
                                                             verify::Observations known) {
    return repair::repair_store(context, std::move(known), {}, options, fate);
  };
  // The server that starts after the hook gains from blobs that were read into the page cache.
  repairing.reading.prepares_patches = !request.repair.by_copy && !request.is_unattended;
  return StoreRun(runtime, supervisor, repairing,
                  {with_publishers(repairing, run), invocation_of(repairing), options.from})
      .run();
}

// With a host given, the user says who is who, and shards from several nodes must join.
void name_this_machine(Report& report, const Request& request) {
  const std::string host = request.host.empty() ? platform::host_name() : request.host;
  const std::string machine = request.host.empty() ? machine_tag() : "";
  for (StoreReport& store : report.stores) {
    store.host = host;
    store.machine = machine;
  }
}

advice::Invocation invocation_of(const Request& request) {
  return {.options = request.repeated_options,
          .models = request.models,
          .is_read_by_others = request.is_read_by_others,
          .is_of_one_shard = request.shard.has_value(),
          .repair_options = request.repeated_repair_options,
          .has_run_repair = request.repairs,
          .has_protection_elsewhere = request.protect.to.has_value(),
          .is_in_place = request.repair.in_place,
          .is_offline = request.repair.offline,
          .allows_plain_http = request.repair.network.allows_plain_http,
          .may_go_online = request.repair.offline && request.is_unattended,
          .has_asked_publishers = request.publishers.is_online,
          .publisher_options = request.repeated_publisher_options,
          .mirrors = request.repair.mirrors,
          .other_stores = request.repair.other_stores};
}

}  // namespace blobcheck::operations
