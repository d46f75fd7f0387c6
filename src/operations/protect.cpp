#include "operations/protect.h"

#include "domain/messages/wording.h"
#include "operations/store_run.h"
#include "repair/protection/protect.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/set_aside.h"

namespace blobcheck::operations {

Report protect(const Runtime& runtime, const Request& request, const Call& call) {
  const repair::Invocation invocation = invocation_of(request);
  const auto advise = [invocation](StoreReport& report, const stores::Store& store,
                                   const Inventory& known) {
    repair::advise(report, store, known, invocation);
  };
  const auto run = [advise, options = request.protect,
                    fate = fate_of_damage(request)](verify::Checker& checker) {
    repair::use_records_of_protection(checker, options);
    StoreReport report = checker.check();
    repair::point_out_quarantined(report, checker.inventory());
    repair::protect_store(report, checker, options);
    repair::set_damage_aside(report, checker, fate, report::words_for);
    advise(report, checker.store(), checker.inventory());
    return report;
  };
  Supervisor supervisor(runtime, call);
  return run_on_stores(runtime, supervisor, request, {run, advise});
}

}  // namespace blobcheck::operations
