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

Report repair(const Runtime& runtime, const RepairRequest& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  // If a source hangs, the call is given up by now, and no store is begun.
  const repair::RepairOptions options =
      supervisor
          .run([given = request.options, is_unattended = request.check.is_unattended] {
            return settled(given, is_unattended);
          })
          .value_or(request.options);
  repair::Invocation invocation = invocation_of(request.check);
  invocation.repair_options = request.repeated_options;
  invocation.has_run_repair = true;
  invocation.is_in_place = options.in_place;
  invocation.allows_plain_http = options.network.allows_plain_http;
  invocation.is_offline = options.offline;
  invocation.may_go_online = options.offline && request.check.is_unattended;

  const auto advise = [=](StoreReport& report, const stores::Store& store, const Inventory& known) {
    repair::advise(report, store, known, invocation);
  };
  const auto run = [=, fate = fate_of_damage(request.check)](verify::Checker& checker) {
    StoreReport report = repair::repair_store(checker, options, fate, report::words_for);
    advise(report, checker.store(), checker.inventory());
    return report;
  };
  return run_on_stores(runtime, supervisor, request.check, {run, advise});
}

}  // namespace blobcheck::operations
