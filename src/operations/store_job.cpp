#include "operations/store_job.h"

#include <algorithm>
#include <set>

#include "domain/messages/calls.h"
#include "platform/limits.h"
#include "repair/quarantine/earlier_moves.h"

namespace blobcheck::operations {

using about_calls::Plain;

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
  if (keys.empty() || !call.work.only_looks) {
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
      .jobs = reading.jobs > 0 ? reading.jobs : platform::usable_cpus(),
      .quick = reading.quick,
      .from_disk = reading.from_disk,
      .needs_actual_digest = reading.needs_actual_digest};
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
      rate(request.reading.rate_limit) {}

struct StoreJob::Shared {
  engine::Context context() {
    return {call->settings, call->stop,   *call->parts.pool,        *call->parts.disk,
            call->rate,     *call->meter, state ? &*state : nullptr};
  }

  std::shared_ptr<CallState> call;
  stores::Store store;
  std::optional<state::StoreState> state;
  std::optional<Inventory> listing;
  std::optional<verify::Checker> checker;  // Made by the call's thread, which may then ask it.
  std::optional<Result> result;
};

StoreJob::StoreJob(std::shared_ptr<CallState> call, stores::Store store)
    : store_(std::move(store)), shared_(std::make_shared<Shared>()) {
  shared_->call = std::move(call);
  shared_->store = store_;
  shared_->store.read = [read = store_.read, call = shared_->call,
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

const std::future<void>& StoreJob::start_listing(Supervisor& supervisor) {
  return start(supervisor, [](Shared& job) {
    if (const auto& directory = job.call->parts.state_directory) {
      job.state.emplace(*directory, job.store.root);
    }
    job.listing = job.store.read(job.call->stop);
    verify::narrow_to_models(job.store, *job.listing, job.store.models_named());
    return false;
  });
}

void StoreJob::make_checker() {
  Shared& job = *shared_;
  if (!job.checker) {
    job.checker.emplace(job.store, *std::exchange(job.listing, std::nullopt), job.call->scope,
                        job.context());
  }
}

const std::future<void>& StoreJob::start_reading(Supervisor& supervisor,
                                                 const engine::Share& share) {
  make_checker();
  return start(supervisor, [=](Shared& job) {
    const bool is_all_read = job.checker->read(share);
    if (job.state) {
      job.state->close();  // A thousand stores may be waiting for their next stage.
    }
    return is_all_read;
  });
}

const std::future<void>& StoreJob::start_finishing(Supervisor& supervisor) {
  make_checker();
  return start(supervisor, [](Shared& job) {
    Result result{
        .report = job.call->work.run(*job.checker),
        .is_empty = job.checker->inventory().is_empty() && job.checker->inventory().notes.empty(),
        .direct_reads_were_refused = job.checker->engine().direct_reads_were_refused(),
        .sync_was_refused = job.checker->engine().sync_was_refused()};
    result.warnings = job.checker->inventory().warnings;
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
    failure_ = Plain::store_not_listed;
  } catch (const std::bad_alloc&) {
    failure_ = Plain::out_of_memory;
  } catch (const Failure& failure) {
    failure_ = failure.message();
  }
  if (shared_->result) {
    result_ = std::move(shared_->result);
    // A call may have a thousand stores, and each holds directories open.
    if (shared_->checker->outcomes().size() >= kBlobsSlowToFree) {
      ThreadPool& pool = *shared_->call->parts.pool;
      (void)pool.start_or_run([last_owner = std::move(shared_)] {});
    }
    shared_.reset();
  }
  return nullptr;
}

bool StoreJob::is_ready() {
  return running_stage() == nullptr && !result_ && failure_.empty() &&
         (shared_->listing || shared_->checker);
}

const Inventory* StoreJob::listing() {
  return is_ready() && shared_->listing ? &*shared_->listing : nullptr;
}

StoreReport StoreJob::report_so_far(const Runtime& runtime) const {
  verify::Checker::Snapshot known = shared_->checker->snapshot();
  if (!known.report.has_open(Severity::damage)) {
    return std::move(known.report);
  }
  // Advice looks at the store's directory, which may hang too.
  Supervisor briefly(runtime, {.deadline = std::chrono::seconds(0)});
  auto advised = briefly.start([shared = shared_, known] {
    StoreReport report = known.report;
    shared->call->work.advise(report, shared->store, known.inventory);
    return report;
  });
  return briefly.wait_for_turn(advised.done, std::nullopt) ? advised.take() : known.report;
}

StoreJob::Result StoreJob::take_result(const Runtime& runtime) {
  const bool hangs = running_stage() != nullptr;
  if (result_) {
    return std::move(*result_);
  }
  Message why = hangs ? Plain::store_hangs : Plain::store_not_listed;
  why = failure_.empty() ? why : failure_;
  if (!shared_->checker) {
    return {unchecked_store(store_.root, why)};
  }
  StoreReport report = report_so_far(runtime);
  report.findings.push_back({FindingKind::not_reached, ".", why});
  sort_findings(report.findings);
  return {std::move(report)};
}

}  // namespace blobcheck::operations
