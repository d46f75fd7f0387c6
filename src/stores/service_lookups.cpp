#include "stores/service_lookups.h"

#include <algorithm>
#include <memory>

#include "platform/paths.h"
#include "stores/locate.h"

namespace blobcheck::stores {
namespace {

bool lacks_models(const Inventory& inventory) {
  return inventory.is_empty() || std::ranges::any_of(inventory.findings, [](const Finding& found) {
           return found.kind == FindingKind::no_store;
         });
}

struct EmptyStoreJudge {
  const StoreKind& kind;
  ServiceSetting setting;
  std::vector<Lookup> lookups;

  // Asked at each reading, since models arrive and servers start.
  [[nodiscard]] std::optional<about_stores::ServiceDoubt> doubt(const StopCondition& stop) const {
    std::vector<Path> in_use = kind.places_in_use ? kind.places_in_use(stop) : std::vector<Path>();
    if (in_use.empty() && !setting.doubt) {
      return std::nullopt;
    }
    for (const Lookup& lookup : lookups) {
      for (const Store& store : lookup.find(stop)) {
        if (!lacks_models(store.read(stop))) {
          return std::nullopt;
        }
        std::erase_if(in_use, [&](const Path& place) {
          return platform::resolved_path(place) == store.real_root;
        });
      }
    }
    if (in_use.empty()) {
      return setting.doubt;
    }
    return {{about_stores::ServiceDoubt::Cause::running_server, in_use.front()}};
  }
};

void add_judge(Store& store, const std::shared_ptr<const EmptyStoreJudge>& judge) {
  store.read = [judge, read = std::move(store.read)](const ReadContext& reading) {
    Inventory inventory = read(reading);
    if (const auto doubt = lacks_models(inventory) ? judge->doubt(reading.stop) : std::nullopt) {
      std::erase_if(inventory.findings,
                    [](const Finding& found) { return found.kind == FindingKind::no_store; });
      inventory.findings.push_back(
          {FindingKind::no_store, StorePath().shown(),
           about_stores::StoreOfServiceUnknown{inventory.root, judge->setting.service,
                                               judge->setting.variable, *doubt}});
    }
    return inventory;
  };
}

Sightings look_in_places_in_use(const StoreKind& kind, const StopCondition& stop) {
  Sightings seen;
  for (const Path& path : kind.places_in_use ? kind.places_in_use(stop) : std::vector<Path>()) {
    std::ranges::move(look_in_place({.path = path, .kind = kind.name}, stop),
                      std::back_inserter(seen));
  }
  return seen;
}

}  // namespace

void doubt_empty_stores(Lookups& lookups, const StoreKind& kind, const ServiceSetting& setting) {
  const auto judge =
      std::make_shared<const EmptyStoreJudge>(EmptyStoreJudge{kind, setting, lookups.each});
  const auto add_to = [&](Lookup& lookup) {
    lookup.find = [judge, find = std::move(lookup.find)](const StopCondition& stop) {
      std::vector<Store> stores = find(stop);
      for (Store& store : stores) {
        add_judge(store, judge);
      }
      return stores;
    };
  };
  std::ranges::for_each(lookups.each, add_to);
  if (lookups.if_none_is_found) {
    add_to(*lookups.if_none_is_found);
  }
}

void follow_service(Lookup& lookup, const StoreKind& kind, const ServiceSetting& setting) {
  const Path planned = setting.place ? setting.place->path : Path();
  lookup.find = [&kind, planned, find = std::move(lookup.find)](const StopCondition& stop) {
    std::vector<Store> stores = find(stop);
    const ServiceSetting now = kind.setting_of_service();
    if (auto place = now.place; place && place->path != planned) {
      place->kind = kind.name;
      std::ranges::move(locate_in_place(*place, false, stop), std::back_inserter(stores));
    }
    for (Store& store : stores) {
      store.rules.proxy_variables = now.proxy_variables;
    }
    if (!stores.empty()) {
      add_search(stores.front(), std::bind_front(look_in_places_in_use, std::cref(kind)));
    }
    return stores;
  };
}

}  // namespace blobcheck::stores
