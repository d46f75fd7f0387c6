#include "report/overview.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.h"
#include "model/units.h"
#include "report/phrases.h"

namespace blobcheck::report {

Overview::Overview(const Report& report) {
  for (const StoreReport& store : report.stores) {
    blobs += store.blobs;
    bytes_read += store.bytes_read;
    many_hosts = many_hosts || store.host != report.stores[0].host;
    for (const ModelReport& model : store.models) {
      if (model.status == ModelStatus::damaged) {
        damaged_models.push_back(model.name);
      }
    }
  }
  sort_unique(damaged_models);
}

std::string report_headline(const Report& report) {
  const Verdict verdict = report.verdict();
  if (report.stores.empty()) {
    return "nothing was checked";
  }
  if (report.stores.size() == 1 && report.stores[0].verdict() == verdict) {
    return headline(report.stores[0]);
  }
  const std::string stores = counted(report.stores.size(), "store");
  if (verdict == Verdict::clean) {
    return "no damage in " + stores;
  }
  if (verdict == Verdict::incomplete) {
    return "no damage seen, but the check is incomplete";
  }
  const auto hurt =
      std::count_if(report.stores.begin(), report.stores.end(),
                    [](const StoreReport& store) { return store.verdict() == Verdict::damaged; });
  return fmt::format("{} of {} {} damaged", hurt, stores, hurt == 1 ? "is" : "are");
}

}  // namespace blobcheck::report
