#include "operations/check.h"

#include "domain/messages/wording.h"
#include "operations/store_run.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/set_aside.h"

namespace blobcheck::operations {

Report check(const Runtime& runtime, const Request& request, const Call& call) {
  const auto advise = [invocation = invocation_of(request)](
                          StoreReport& report, const stores::Store& store, const Inventory& known) {
    repair::advise(report, store, known, invocation);
  };
  const auto run = [advise, fate = fate_of_damage(request)](verify::Checker& checker) {
    StoreReport report = checker.check();
    repair::point_out_quarantined(report, checker.inventory());
    repair::set_damage_aside(report, checker, fate, report::words_for);
    advise(report, checker.store(), checker.inventory());
    return report;
  };
  Supervisor supervisor(runtime, call);
  return run_on_stores(runtime, supervisor, request, {run, advise, !request.quarantine});
}

}  // namespace blobcheck::operations
