#include "operations/watch.h"

#include "operations/check.h"
#include "operations/seal.h"
#include "operations/store_job.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "stores/files/sealing.h"
#include "watch/watch.h"

namespace blobcheck::operations {
namespace {

auto report_keeper(const WatchRequest& request, const engine::Settings& settings) {
  return [request, kernel = std::string(settings.kernel->name)](Report report) {
    report.version = BLOBCHECK_VERSION;
    report.kernel = kernel;
    report.started = platform::nanoseconds_since_1970() / kNanosPerSecond;
    report.only_models = request.models;
    name_this_machine(report, request);
    const auto known = std::ssize(report.errors);
    request.keep_report(report);
    return std::vector<std::string>(report.errors.begin() + known, report.errors.end());
  };
}

watch::SealFiles file_sealer(const std::optional<Path>& state_directory) {
  return [state_directory](const Path& directory, const std::set<std::string>& files,
                           engine::Context context) -> std::optional<SealReport> {
    if (stores::files::store_that_forbids_sealing(directory, context.stop)) {
      return std::nullopt;
    }
    context.settings.quick = false;
    context.settings.needs_actual_digest = true;
    return seal_here({.directory = directory, .update = true, .only = files, .is_unattended = true},
                     context, state_directory);
  };
}

WatchRequest prepare_for_watch(WatchRequest request) {
  request.is_unattended = request.repair.is_unattended = true;
  // An open that waits has found its file already, so a new one under that name would not help it.
  request.repair.in_place |=
      request.repairs && request.guard.has_value() && !request.repair.by_copy;
  if (request.protect.to) {
    request.repair.from.push_back(*request.protect.to);
  }
  for (Path& source : request.repair.from) {
    source = platform::absolute_path(source);
  }
  return request;
}

}  // namespace

void watch(const Runtime& runtime, const WatchRequest& request, const std::stop_token& stop,
           WatchListener& listener) {
  const WatchRequest prepared = prepare_for_watch(request);
  watch::Options options{
      .reading = settings_for(prepared.reading),
      .scrub_time = prepared.reading.max_age.value_or(watch::kDefaultScrubTime),
      .rate_limit = prepared.reading.rate_limit,
      .scope = {.models = prepared.models, .ignores_absent = prepared.ignores_absent},
      .repair = prepared.repairs ? std::optional(prepared.repair) : std::nullopt,
      .quarantine = prepared.quarantine,
      .protect = prepared.protects ? std::optional(prepared.protect) : std::nullopt,
      .guard = prepared.guard,
      .invocation = invocation_of(prepared)};
  options.reading.quick = true;
  // What the scrub missed while the machine was off is left to it, and not read at the start.
  options.reading.max_age = std::max(options.scrub_time, engine::Settings().max_age);
  options.reading.needs_actual_digest = false;
  if (prepared.keep_report) {
    options.keep_report = report_keeper(prepared, options.reading);
  }
  const Runtime::Parts& parts = runtime.parts();
  options.keeps_history = parts.state_directory.has_value();
  options.covers_its_paths =
      !prepared.stores.paths.empty() && prepared.stores.kind.empty() && prepared.models.empty();
  if (prepared.seals) {
    options.seal = file_sealer(parts.state_directory);
  }
  watch::Watch(std::move(options),
               {parts.state_directory, parts.disk, parts.pool, StopCondition(stop, std::nullopt)},
               stores::plan_lookups(prepared.stores), listener)
      .run();
}

}  // namespace blobcheck::operations
