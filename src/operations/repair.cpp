#include "operations/repair.h"

#include "domain/messages/calls.h"
#include "operations/store_run.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "repair/store_repair.h"
#include "report/wording/wording.h"

namespace blobcheck::operations {
namespace {

repair::RepairOptions with_sources_found(repair::RepairOptions options) {
  for (Path& source : options.from) {
    try {
      if (!platform::info_of(source)) {
        throw BadRequest(about_calls::BadSource{source});
      }
    } catch (const platform::Error& error) {
      throw BadRequest(about_calls::BadSource{source, error.message()});
    }
    source = platform::absolute_path(source);
  }
  return options;
}

}  // namespace

Report repair(const Runtime& runtime, const RepairRequest& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  // If a source hangs, the call is given up by now, and no store is begun.
  const repair::RepairOptions options =
      supervisor.run([given = request.options] { return with_sources_found(given); })
          .value_or(request.options);
  const repair::Unmended unmended =
      request.check.quarantine ? repair::Unmended::goes_to_quarantine : repair::Unmended::stays;
  repair::Invocation invocation = invocation_of(request.check);
  invocation.repair_options = request.repeated_options;
  invocation.has_run_repair = true;

  const auto run = [=](verify::Checker& checker) {
    repair::RepairResult result =
        repair::repair_store(checker, options, unmended, report::words_for);
    repair::Invocation after = invocation;
    after.sources_failed = result.sources_failed && !options.dry_run;
    repair::advise(result.report, checker.store(), checker.inventory(), after);
    return std::move(result.report);
  };
  const auto advise = [=](StoreReport& report, const stores::Store& store, const Inventory& known) {
    repair::advise(report, store, known, invocation);
  };
  return run_on_stores(runtime, supervisor, request.check, {run, advise});
}

}  // namespace blobcheck::operations
