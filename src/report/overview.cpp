#include "report/overview.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "report/phrases.h"

namespace blobcheck::report {

Overview::Overview(const Report& report) {
  std::map<std::string_view, std::string_view> machine_of;
  for (const StoreReport& store : report.stores) {
    blobs += store.blobs;
    bytes_read += store.bytes_read;
    if (machine_of.try_emplace(store.host, store.machine).first->second != store.machine) {
      shared_host_names.insert(store.host);
    }
    for (const ModelReport& model : store.models) {
      if (model.status == ModelStatus::damaged) {
        damaged_models.push_back(model.name);
      }
    }
  }
  sort_unique(damaged_models);
  many_hosts = machine_of.size() > 1 || !shared_host_names.empty();
}

std::string Overview::host_label(const std::string& host, const std::string& machine) const {
  return shared_host_names.contains(host) && !machine.empty() ? fmt::format("{}[{}]", host, machine)
                                                              : host;
}

std::string Overview::place_of(const StoreReport& store) const {
  return (many_hosts ? host_label(store.host, store.machine) + ':' : "") + store.path;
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
