#include "operations/watch.h"

#include "domain/messages/wording.h"
#include "operations/store_run.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "watch/watch.h"

namespace blobcheck::operations {
namespace {

auto report_keeper(const WatchRequest& request, const engine::Settings& settings) {
  return [request, kernel = std::string(settings.kernel->name)](Report report) {
    report.version = BLOBCHECK_VERSION;
    report.kernel = kernel;
    report.started = platform::nanoseconds_since_1970() / kNanosPerSecond;
    report.only_models = request.check.models;
    name_this_machine(report, request.check);
    const auto known = std::ssize(report.errors);
    request.keep_report(report);
    return std::vector(report.errors.begin() + known, report.errors.end());
  };
}

void settle_repair(watch::Options& options) {
  repair::RepairOptions& repair = *options.repair;
  // An open that waits has found its file already, so a new one under that name would not help it.
  repair.in_place |= options.guard.has_value();
  repair.is_unattended = true;
  for (Path& source : repair.from) {
    source = platform::absolute_path(source);
  }
  if (options.protect && options.protect->to) {
    repair.from.push_back(platform::absolute_path(*options.protect->to));
  }
  options.invocation.is_in_place = repair.in_place;
  options.invocation.allows_plain_http = repair.network.allows_plain_http;
  options.invocation.is_offline = options.invocation.may_go_online = repair.offline;
}

}  // namespace

void watch(const Runtime& runtime, const WatchRequest& request, const std::stop_token& stop,
           WatchListener& listener) {
  const CheckRequest& check = request.check;
  watch::Options options{.reading = settings_for(check.reading),
                         .rate_limit = check.reading.rate_limit,
                         .scope = {.models = check.models, .ignores_absent = check.ignores_absent},
                         .repair = request.repair,
                         .quarantine = check.quarantine,
                         .protect = request.protect,
                         .guard = request.guard,
                         .invocation = invocation_of(check),
                         .wording = report::words_for};
  options.reading.quick = true;
  options.reading.needs_actual_digest = false;
  options.invocation.repair_options = request.repeated_options;
  options.invocation.has_protection_elsewhere = request.protect && request.protect->to;
  if (options.repair) {
    settle_repair(options);
  }
  if (request.keep_report) {
    options.keep_report = report_keeper(request, options.reading);
  }
  const Runtime::Parts& parts = runtime.parts();
  watch::run(
      std::make_shared<watch::Resources>(std::move(options), parts.state_directory, parts.disk,
                                         parts.pool, StopCondition(stop, std::nullopt)),
      stores::plan_lookups(check.stores), listener);
}

}  // namespace blobcheck::operations
