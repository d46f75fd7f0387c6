#include "operations/repair.h"

#include "domain/messages/calls.h"
#include "domain/messages/wording.h"
#include "operations/store_run.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "repair/store_repair.h"

namespace blobcheck::operations {
namespace {

repair::RepairOptions settled(repair::RepairOptions options, bool is_unattended) {
  // A backup drive that is not mounted must not keep a server from starting.
  std::erase_if(options.from, [&](const Path& source) {
    return is_unattended && !platform::info_if_known(source);
  });
  options.is_unattended = is_unattended;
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

Report repair(const Runtime& runtime, const Request& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  // If a source hangs, the call is given up by now, and no store is begun.
  Request repairing = request;
  repairing.repairs = true;
  const repair::RepairOptions options =
      supervisor.run([repairing] { return settled(repairing.repair, repairing.is_unattended); })
          .value_or(request.repair);
  const repair::Invocation invocation = invocation_of(repairing);

  const auto advise = [=](StoreReport& report, const stores::Store& store, const Inventory& known) {
    repair::advise(report, store, known, invocation);
  };
  const auto run = [=, fate = fate_of_damage(request)](verify::Checker& checker) {
    StoreReport report = repair::repair_store(checker, options, fate, report::words_for);
    advise(report, checker.store(), checker.inventory());
    return report;
  };
  return run_on_stores(runtime, supervisor, request, {run, advise});
}

}  // namespace blobcheck::operations
