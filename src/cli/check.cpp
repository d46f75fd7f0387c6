#include "operations/store_run.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "repair/quarantine/set_aside.h"
#include "stores/catalogue.h"

namespace blobcheck::cli {

Report check_stores(const Options& options) {
  return audit_stores(options, [&](verify::Checker& checker) {
    StoreReport report = checker.check();
    if (stores::is_empty(checker.inventory())) {
      report.notes.emplace_back(
          "This store is empty. If you have models, they are somewhere else: a service has "
          "settings of its own, and may keep them in another folder.");
    }
    repair::point_out_quarantined(report, checker.inventory());
    if (options.quarantine) {
      repair::set_damage_aside(report, checker, false);
    }
    repair::advise(report, checker.inventory(), invocation_of(options));
    return report;
  });
}

int run_check(const Options& options) {
  return deliver(check_stores(options), options);
}

}  // namespace blobcheck::cli
