#include "stores/catalogue.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "stores/generic.h"
#include "stores/kind.h"
#include "stores/locate.h"

namespace blobcheck::stores {
namespace {

bool lacks_models(const Inventory& inventory) {
  return inventory.is_empty() || std::ranges::any_of(inventory.findings, [](const Finding& found) {
           return found.kind == FindingKind::no_store;
         });
}

struct EmptyStoreCheck {
  const StoreKind& kind;
  ServiceSetting setting;
  std::vector<Lookup> lookups;

  // Asked at each reading, since models arrive and servers start.
  [[nodiscard]] std::optional<std::string> doubt(const StopCondition& stop) const {
    std::vector<Path> in_use =
        kind.locations_in_use ? kind.locations_in_use(stop) : std::vector<Path>();
    if (in_use.empty() && !setting.doubt) {
      return std::nullopt;
    }
    for (const Lookup& lookup : lookups) {
      for (const Store& store : lookup.find(stop)) {
        if (!lacks_models(store.read(stop))) {
          return std::nullopt;
        }
        std::erase_if(in_use, [&](const Path& location) {
          return platform::resolved_path(location) == store.real_root;
        });
      }
    }
    if (in_use.empty()) {
      return setting.doubt;
    }
    return "a running server uses " + in_use.front().string();
  }
};

void add_empty_store_check(Store& store, const std::shared_ptr<const EmptyStoreCheck>& check) {
  store.read = [check, read = std::move(store.read)](const ReadContext& reading) {
    Inventory inventory = read(reading);
    const bool is_empty = reading.only.empty() && lacks_models(inventory);
    if (const auto doubt = is_empty ? check->doubt(reading.stop) : std::nullopt) {
      std::erase_if(inventory.findings,
                    [](const Finding& found) { return found.kind == FindingKind::no_store; });
      inventory.findings.push_back(
          {FindingKind::no_store, StorePath().shown(),
           fmt::format(
               "there is no model in {}, and {} may use another store, because {}. Set {} to the "
               "server's store; for blobcheck's own units, set it in /etc/default/blobcheck",
               inventory.root, check->setting.service, *doubt, check->setting.variable)});
    }
    return inventory;
  };
}

SkippedPaths search_locations_in_use(const StoreKind& kind, const StopCondition& stop) {
  SkippedPaths seen;
  for (const Path& path :
       kind.locations_in_use ? kind.locations_in_use(stop) : std::vector<Path>()) {
    std::ranges::move(search_location({.path = path, .kind = kind.name}, stop),
                      std::back_inserter(seen));
  }
  return seen;
}

// Where the service may use another store, it is a fault that these find no model.
void distrust_empty_stores(Lookups& lookups, const StoreKind& kind, const ServiceSetting& setting) {
  const auto check =
      std::make_shared<const EmptyStoreCheck>(EmptyStoreCheck{kind, setting, lookups.each});
  const auto add_to = [&](Lookup& lookup) {
    lookup.find = [check, find = std::move(lookup.find)](const StopCondition& stop) {
      std::vector<Store> stores = find(stop);
      for (Store& store : stores) {
        add_empty_store_check(store, check);
      }
      return stores;
    };
  };
  std::ranges::for_each(lookups.each, add_to);
  if (lookups.if_none_is_found) {
    add_to(*lookups.if_none_is_found);
  }
}

// Reports the stores of running servers, and finds the service's too once it is set to another. The
// old one stays, since the server keeps it until it restarts.
void follow_service(Lookup& lookup, const StoreKind& kind, const ServiceSetting& setting) {
  const Path planned = setting.location ? setting.location->path : Path();
  lookup.find = [&kind, planned, find = std::move(lookup.find)](const StopCondition& stop) {
    std::vector<Store> stores = find(stop);
    const ServiceSetting now = kind.setting_of_service();
    if (auto location = now.location; location && location->path != planned) {
      location->kind = kind.name;
      std::ranges::move(stores_at_location(*location, false, stop), std::back_inserter(stores));
    }
    for (Store& store : stores) {
      store.rules.proxy_variables = now.proxy_variables;
    }
    if (!stores.empty()) {
      add_search(stores.front(), std::bind_front(search_locations_in_use, std::cref(kind)));
    }
    return stores;
  };
}

Lookup lookup_of_path(const Path& path, const std::shared_ptr<Locator>& locator) {
  return {path, [=](const StopCondition& stop) { return locator->find(path, stop); },
          [=](const StopCondition& stop) { return locator->find_nearest(path, stop); },
          [=] { return locator->take_known(path); }};
}

Lookup lookup_of_file(const Path& path, const Digest& digest) {
  return {path, [=](const StopCondition&) { return std::vector{store_of_file(path, digest)}; }};
}

Lookup lookup_of_location(const Location& location, bool all) {
  return {location.path,
          [=](const StopCondition& stop) { return stores_at_location(location, all, stop); }};
}

// To learn these locations is to touch the home, which may hang as any location may.
Lookup lookup_by_user_settings(const StoreKind& kind, const Path& home, bool all) {
  return {unresolved(home), [&kind, all](const StopCondition& stop) {
            std::vector<Store> stores;
            for (const Location& location : locations_in_user_settings(kind)) {
              std::ranges::move(stores_at_location(location, all, stop),
                                std::back_inserter(stores));
            }
            return stores;
          }};
}

void add_lookups_of_kind(const StoreKind& kind, bool all, std::vector<Lookup>& lookups) {
  std::vector<Location> locations = locations_in_environment(kind);
  if (all) {
    std::ranges::move(locations_in_system_settings(kind), std::back_inserter(locations));
  }
  std::stable_partition(locations.begin(), locations.end(),
                        [](const Location& location) { return location.is_default; });
  std::set<std::string> planned;
  for (const Location& location : locations) {
    if ((all || location.is_default) && planned.insert(location.path.string()).second) {
      lookups.push_back(lookup_of_location(location, all));
    }
  }
  const bool wants_settings = all || kind.is_user_setting_in_force;
  if (const auto home = platform::home_directory();
      wants_settings && home && kind.locations_in_user_settings) {
    lookups.push_back(lookup_by_user_settings(kind, *home, all));
  }
}

SkippedPaths search_usual_locations(const Selection& selection, const StopCondition& stop) {
  SkippedPaths seen;
  for (const Location& location : every_usual_location()) {
    const bool is_of_wanted_kind = selection.kind.empty() || selection.kind == location.kind;
    for (SkippedPath& one : search_location(location, stop)) {
      one.checking_all_would_help = is_of_wanted_kind && !selection.all;
      if (is_of_wanted_kind || one.what != SkippedPath::What::absent_location) {
        seen.push_back(std::move(one));
      }
    }
  }
  return seen;
}

// No look-up knows whether another finds anything, so each has its first store look for all.
void report_other_usual_locations(Lookup& lookup, const Selection& selection) {
  lookup.find = [selection, find = std::move(lookup.find)](const StopCondition& stop) {
    std::vector<Store> stores = find(stop);
    if (!stores.empty()) {
      add_search(stores.front(), std::bind_front(search_usual_locations, selection));
    }
    return stores;
  };
}

Lookups plan_usual_locations(const Selection& selection) {
  const std::string first_kind(selection.kind.empty() ? kDefaultKind : selection.kind);
  Lookups lookups;
  for (const StoreKind* const kind : kinds_by_rank()) {
    if (kind->name == first_kind || (selection.all && selection.kind.empty())) {
      add_lookups_of_kind(*kind, selection.all, lookups.each);
    }
  }
  const std::vector<Path> defaults = default_locations(first_kind);
  lookups.if_none_is_found = lookup_of_path(unresolved(defaults.empty() ? "." : defaults.front()),
                                            std::make_shared<Locator>(first_kind));
  for (Lookup& lookup : lookups.each) {
    report_other_usual_locations(lookup, selection);
  }
  report_other_usual_locations(*lookups.if_none_is_found, selection);
  return lookups;
}

// Null unless its service decides. Our own environment goes before the service's.
const StoreKind* kind_of_service(const Selection& selection) {
  const StoreKind* const kind = kind_named(selection.kind.empty() ? kDefaultKind : selection.kind);
  if (!selection.of_service || selection.all || kind == nullptr || !kind->setting_of_service) {
    return nullptr;
  }
  return std::ranges::any_of(locations_in_environment(*kind), &Location::is_exclusive) ? nullptr
                                                                                       : kind;
}

Lookups plan_location_of_service(const Selection& selection, const StoreKind& kind) {
  const ServiceSetting setting = kind.setting_of_service();
  Lookups lookups;
  if (std::optional<Location> location = setting.location) {
    location->path = unresolved(location->path);
    location->kind = kind.name;
    report_other_usual_locations(lookups.each.emplace_back(lookup_of_location(*location, false)),
                                 selection);
  } else {
    lookups = plan_usual_locations(selection);
  }
  if (!lookups.each.empty()) {
    follow_service(lookups.each.front(), kind, setting);
  }
  distrust_empty_stores(lookups, kind, setting);
  return lookups;
}

Search one_after_another(std::vector<Search> searches) {
  return [searches = std::move(searches)](const StopCondition& stop) {
    SkippedPaths seen;
    for (const Search& search : searches) {
      std::ranges::move(search(stop), std::back_inserter(seen));
    }
    return seen;
  };
}

void widen(Store& store, Store other) {
  if (other.parts.empty()) {
    store = std::move(other);
  } else {
    std::ranges::move(other.parts, std::back_inserter(store.parts));
  }
}

}  // namespace

std::vector<std::string> kind_names() {
  std::vector<std::string> names{std::string(generic::kKind)};
  for (const StoreKind& kind : known_kinds()) {
    names.push_back(kind.name);
  }
  sort_unique(names);
  return names;
}

Lookups plan_lookups(const Selection& selection) {
  if (selection.paths.empty()) {
    const StoreKind* const kind = kind_of_service(selection);
    return kind != nullptr ? plan_location_of_service(selection, *kind)
                           : plan_usual_locations(selection);
  }
  std::vector<Path> paths(selection.paths.size());
  std::ranges::transform(selection.paths, paths.begin(), unresolved);
  const auto locator = std::make_shared<Locator>(selection.kind, paths);
  Lookups lookups;
  for (const Path& path : paths) {
    lookups.each.push_back(selection.digest ? lookup_of_file(path, *selection.digest)
                                            : lookup_of_path(path, locator));
  }
  return lookups;
}

std::vector<Store> without_repeats(std::vector<Store> stores, std::size_t settled) {
  std::map<std::tuple<std::string, bool, std::string>, std::size_t> index_of;
  std::vector<std::vector<Search>> searches;
  std::vector<Store> distinct;
  for (Store& store : stores) {
    Search search = std::exchange(store.find_skipped, nullptr);
    std::size_t& index = index_of
                             .try_emplace({store.real_root.string(), store.is_optional,
                                           store.named_list.filename().string()},
                                          distinct.size())
                             .first->second;
    if (index == distinct.size() || distinct.size() < settled ||
        (index < settled && !distinct[index].parts.empty())) {
      index = distinct.size();
      distinct.push_back(std::move(store));
      searches.emplace_back();
    } else if (!distinct[index].parts.empty()) {
      widen(distinct[index], std::move(store));
    }
    if (search) {
      searches[index].push_back(std::move(search));
    }
  }
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    distinct[i].find_skipped = one_after_another(std::move(searches[i]));
  }
  return distinct;
}

std::vector<Store> find_stores(const Selection& selection, const StopCondition& stop) {
  const Lookups lookups = plan_lookups(selection);
  std::vector<Store> stores;
  for (const Lookup& lookup : lookups.each) {
    if (auto known = lookup.take_known ? lookup.take_known() : std::nullopt) {
      stores.push_back(std::move(*known));
    } else {
      std::ranges::move(lookup.find(stop), std::back_inserter(stores));
    }
  }
  if (stores.empty() && lookups.if_none_is_found) {
    stores = lookups.if_none_is_found->find(stop);
  }
  return without_repeats(std::move(stores));
}

}  // namespace blobcheck::stores
