#include "operations/store_job.h"

#include <algorithm>
#include <set>

#include "advice/store_facts.h"
#include "platform/error.h"
#include "platform/limits.h"
#include "platform/process.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/sources/other_stores.h"
#include "verify/progress.h"

namespace blobcheck::operations {

namespace {

// Each holds a few files open, and what they gather is put together by one at a time.
constexpr std::size_t kMostListingThreads = 8;
// Freeing so many takes a tenth as long as checking them, and the report need not wait for that.
constexpr std::size_t kBlobsSlowToFree = 5000;

// Unset if the whole store is to be read.
decltype(stores::ReadContext::is_wanted) wanted_models(const stores::Store& store,
                                                       const CallState& call) {
  std::set<std::string> keys;
  for (const std::string& name : store.parts.empty() ? call.scope.models : store.models_named()) {
    keys.insert(store.rules.model_key(name));
  }
  if (keys.empty() || !call.work.is_read_only) {
    return nullptr;
  }
  return [keys, key_of = store.rules.model_key](const std::string& model) {
    return keys.contains(key_of(model));
  };
}

}  // namespace

engine::Settings settings_for(const ReadOptions& reading) {
  engine::Settings settings{
      .kernel = reading.kernel != nullptr ? reading.kernel : &hash::preferred_kernel(),
      .wide_kernel = reading.kernel != nullptr ? nullptr : hash::preferred_wide_kernel,
      .jobs = reading.jobs > 0 ? reading.jobs : platform::usable_cpus(),
      .quick = reading.quick,
      .from_disk = reading.from_disk,
      .needs_actual_digest = reading.needs_actual_digest,
      .prepares_patches = reading.prepares_patches};
  settings.max_age = reading.max_age.value_or(settings.max_age);
  return settings;
}

CallState::CallState(const Runtime& runtime, const Supervisor& supervisor, const Request& request,
                     StoreWork store_work)
    : parts(runtime.parts()),
      stop(supervisor.stop()),
      meter(supervisor.meter()),
      settings(settings_for(request.reading)),
      scope{request.models, request.shard, request.must_load, request.ignores_absent},
      work(std::move(store_work)),
      keeps_history(parts.state_directory && !request.repair.dry_run),
      began_ns(platform::nanoseconds_since_1970()),
      rate(request.reading.rate_limit) {}

struct StoreJob::Shared {
  verify::CheckContext context() {
    return {.store = store, .scope = call->scope, .engine = *engine, .progress = &*progress};
  }

  std::shared_ptr<CallState> call;
  stores::Store store;
  std::optional<state::StoreState> state;
  std::optional<Inventory> listing;
  // The call's thread makes these two, and may then ask them while a stage runs.
  std::optional<engine::Engine> engine;
  std::optional<verify::CheckProgress> progress;
  verify::Observations known;  // Between stages.
  std::optional<Result> result;
};

StoreJob::StoreJob(std::shared_ptr<CallState> call, stores::Store store)
    : store_(std::move(store)), shared_(std::make_shared<Shared>()) {
  shared_->call = std::move(call);
  shared_->store = repair::with_records_from(store_, shared_->call->work.record_directories);
  shared_->store.read = [read = shared_->store.read, call = shared_->call,
                         is_wanted =
                             wanted_models(store_, *shared_->call)](stores::ReadContext reading) {
    reading.is_wanted = is_wanted;
    reading.threads = {call->parts.pool.get(), std::min(call->settings.jobs, kMostListingThreads)};
    return repair::with_quarantined_files(read(reading));
  };
}

const std::future<void>& StoreJob::start(Supervisor& supervisor,
                                         std::function<bool(Shared&)> stage) {
  running_ =
      supervisor.start([shared = shared_, stage = std::move(stage)] { return stage(*shared); });
  return running_->done;
}

const std::future<void>& StoreJob::start_listing(Supervisor& supervisor, bool is_only_store) {
  return start(supervisor, [is_only_store](Shared& job) {
    if (const auto& directory = job.call->parts.state_directory) {
      job.state.emplace(*directory, job.store.root);
    }
    job.listing = job.store.read(job.call->stop);
    if (const auto& others = job.call->work.invocation.other_stores; others && !is_only_store) {
      others->add(*job.listing);
    }
    verify::narrow_to_models(job.store, *job.listing, job.store.models_named());
    return false;
  });
}

void StoreJob::begin_check() {
  Shared& job = *shared_;
  if (job.progress) {
    return;
  }
  CallState& call = *job.call;
  job.known = verify::start_with(job.store, *std::exchange(job.listing, std::nullopt), call.scope);
  job.engine.emplace(job.known.inventory->root,
                     engine::Context{call.settings, call.stop, *call.parts.pool, *call.parts.disk,
                                     call.rate, *call.meter, job.state ? &*job.state : nullptr},
                     verify::name_of_part(job.store, call.scope));
  job.progress.emplace(job.known);
}

const std::future<void>& StoreJob::start_reading(Supervisor& supervisor,
                                                 const engine::Share& share) {
  begin_check();
  return start(supervisor, [=](Shared& job) {
    job.known = verify::read_share(job.context(), std::move(job.known), share);
    if (job.state) {
      job.state->close();  // A thousand stores may be waiting for their next stage.
    }
    return verify::is_all_read(job.known, job.call->scope);
  });
}

const std::future<void>& StoreJob::start_finishing(Supervisor& supervisor) {
  begin_check();
  return start(supervisor, [](Shared& job) {
    verify::CheckResult checked = job.call->work.run(job.context(), std::move(job.known));
    if (job.call->keeps_history) {
      StoreFacts facts = advice::facts_of_scope(job.store, job.call->scope, job.call->began_ns);
      advice::add_facts_of_check(facts, checked, job.call->work.protects_to);
      checked.report.facts = std::make_shared<const StoreFacts>(std::move(facts));
    }
    job.known = {checked.inventory, std::move(checked.outcomes)};
    const Inventory& inventory = *job.known.inventory;
    advice::Invocation invocation = job.call->work.invocation;
    invocation.has_left_stamps =
        job.state && job.state->first_problem().empty() &&
        std::ranges::any_of(job.known.outcomes, [&](const auto& outcome) {
          return outcome && outcome->is_intact() &&
                 outcome->info.size() > job.call->settings.largest_small_blob;
        });
    advice::advise(checked.report, job.store, inventory, invocation);
    Result result{.report = std::move(checked.report),
                  .is_empty = inventory.is_empty() && inventory.notes.empty(),
                  .warnings = inventory.warnings};
    if (job.engine->direct_reads_were_refused()) {
      result.report.direct_reads_were_refused = true;
      result.warnings.push_back(
          fmt::format("the file system of {} refuses direct reads or answers them from its own "
                      "cache, so its blobs may not have been read from the disk",
                      job.store.root));
    }
    if (job.engine->sync_was_refused()) {
      result.warnings.push_back(platform::sync_refused_warning(job.store.root));
    }
    if (job.state) {
      job.state->clear_out_stamps();
      result.state_problem = job.state->first_problem();
    }
    job.result = std::move(result);
    return true;
  });
}

const std::future<void>* StoreJob::running_stage() {
  if (!running_ || !running_->is_done()) {
    return running_ ? &running_->done : nullptr;
  }
  try {
    is_all_read_ = std::exchange(running_, std::nullopt)->take();
  } catch (const Stopped&) {
    failure_ = kStoreNotListed;
  } catch (const std::bad_alloc&) {
    failure_ = kOutOfMemory;
  } catch (const Failure& failure) {
    failure_ = failure.message();
  }
  if (shared_->result) {
    result_ = std::move(shared_->result);
    // A call may have a thousand stores, and each holds directories open.
    if (shared_->known.outcomes.size() >= kBlobsSlowToFree) {
      ThreadPool& pool = *shared_->call->parts.pool;
      (void)pool.start_or_run([last_owner = std::move(shared_)] {});
    }
    shared_.reset();
  }
  return nullptr;
}

bool StoreJob::is_ready() {
  return running_stage() == nullptr && !result_ && failure_.empty() &&
         (shared_->listing || shared_->progress);
}

const Inventory* StoreJob::listing() {
  return is_ready() && shared_->listing ? &*shared_->listing : nullptr;
}

StoreReport StoreJob::report_so_far(const Runtime& runtime) const {
  verify::CheckProgress::Snapshot known = shared_->progress->snapshot(shared_->call->scope);
  known.report.bytes_read = shared_->engine->bytes_read();
  if (!known.report.has_open(Severity::damage)) {
    return std::move(known.report);
  }
  // Advice looks at the store's directory, which may hang too.
  Supervisor briefly(runtime, {.deadline = std::chrono::seconds(0)});
  auto advised = briefly.start([shared = shared_, known] {
    StoreReport report = known.report;
    advice::advise(report, shared->store, *known.inventory, shared->call->work.invocation);
    return report;
  });
  return briefly.wait_for_turn(advised.done, std::nullopt) ? advised.take() : known.report;
}

StoreJob::Result StoreJob::take_result(const Runtime& runtime) {
  const bool hangs = running_stage() != nullptr;
  if (result_) {
    return std::move(*result_);
  }
  std::string why = failure_;
  if (why.empty()) {
    why = hangs ? kStoreHangs : kStoreNotListed;
  }
  if (!shared_->progress) {
    return {unchecked_store(store_.root, why)};
  }
  StoreReport report = report_so_far(runtime);
  report.findings.push_back({FindingKind::not_reached, ".", why});
  sort_findings(report.findings);
  return {std::move(report)};
}

}  // namespace blobcheck::operations
