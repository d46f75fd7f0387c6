#include "stores/catalogue.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/text.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "stores/directory_search.h"
#include "stores/generic/generic.h"
#include "stores/locate.h"
#include "stores/service_lookups.h"

namespace blobcheck::stores {
namespace {

Lookup lookup_of_path(const Path& path, const std::string& kind,
                      const std::shared_ptr<PlacesBelow>& places) {
  const Path place = unresolved(path);
  return {place,
          [=](const StopCondition& stop) {
            return locate(platform::absolute_path(place), kind, *places, stop);
          },
          [=](const StopCondition& stop) {
            return usual_stores_in(platform::absolute_path(place), kind, *places, stop);
          }};
}

Lookup lookup_of_place(const Place& place, bool all) {
  return {place.path, [=](const StopCondition& stop) { return locate_in_place(place, all, stop); }};
}

// To learn these places is to touch the home, which may hang as any place may.
Lookup lookup_by_user_settings(const StoreKind& kind, const Path& home, bool all) {
  return {unresolved(home), [&kind, all](const StopCondition& stop) {
            std::vector<Store> stores;
            for (const Place& place : places_in_user_settings(kind)) {
              std::ranges::move(locate_in_place(place, all, stop), std::back_inserter(stores));
            }
            return stores;
          }};
}

void add_lookups_of_kind(const StoreKind& kind, bool all, std::vector<Lookup>& lookups) {
  std::vector<Place> places = places_in_environment(kind);
  if (all) {
    std::ranges::move(places_in_system_settings(kind), std::back_inserter(places));
  }
  std::stable_partition(places.begin(), places.end(),
                        [](const Place& place) { return place.is_default; });
  std::set<std::string> planned;
  for (const Place& place : places) {
    if ((all || place.is_default) && planned.insert(place.path.string()).second) {
      lookups.push_back(lookup_of_place(place, all));
    }
  }
  const bool wants_settings = all || kind.is_user_setting_in_force;
  if (const auto home = platform::home_directory();
      wants_settings && home && kind.places_in_user_settings) {
    lookups.push_back(lookup_by_user_settings(kind, *home, all));
  }
}

Sightings look_in_usual_places(const Selection& selection, const StopCondition& stop) {
  Sightings seen;
  for (const Place& place : every_usual_place()) {
    const bool is_of_wanted_kind = selection.kind.empty() || selection.kind == place.kind;
    for (SkippedPath& sighting : look_in_place(place, stop)) {
      sighting.checking_all_would_help = is_of_wanted_kind && !selection.all;
      if (is_of_wanted_kind || sighting.what != SkippedPath::What::absent_place) {
        seen.push_back(std::move(sighting));
      }
    }
  }
  return seen;
}

// No look-up knows whether another finds anything, so each has its first store look for all.
void name_other_usual_places(Lookup& lookup, const Selection& selection) {
  lookup.find = [selection, find = std::move(lookup.find)](const StopCondition& stop) {
    std::vector<Store> stores = find(stop);
    if (!stores.empty()) {
      add_search(stores.front(), std::bind_front(look_in_usual_places, selection));
    }
    return stores;
  };
}

Lookups plan_usual_places(const Selection& selection) {
  const std::string first_kind(selection.kind.empty() ? kDefaultKind : selection.kind);
  Lookups lookups;
  for (const StoreKind* const kind : kinds_by_rank()) {
    if (kind->name == first_kind || (selection.all && selection.kind.empty())) {
      add_lookups_of_kind(*kind, selection.all, lookups.each);
    }
  }
  const std::vector<Path> defaults = default_places(first_kind);
  lookups.if_none_is_found = lookup_of_path(defaults.empty() ? "." : defaults.front(), first_kind,
                                            std::make_shared<PlacesBelow>(first_kind));
  for (Lookup& lookup : lookups.each) {
    name_other_usual_places(lookup, selection);
  }
  name_other_usual_places(*lookups.if_none_is_found, selection);
  return lookups;
}

// Null unless its service has the say. Our own environment goes before the service's.
const StoreKind* kind_of_service(const Selection& selection) {
  const StoreKind* const kind = kind_named(selection.kind.empty() ? kDefaultKind : selection.kind);
  if (!selection.of_service || selection.all || kind == nullptr || !kind->setting_of_service) {
    return nullptr;
  }
  return std::ranges::any_of(places_in_environment(*kind), &Place::is_the_only_one) ? nullptr
                                                                                    : kind;
}

Lookups plan_place_of_service(const Selection& selection, const StoreKind& kind) {
  const ServiceSetting setting = kind.setting_of_service();
  Lookups lookups;
  if (std::optional<Place> place = setting.place) {
    place->path = unresolved(place->path);
    place->kind = kind.name;
    name_other_usual_places(lookups.each.emplace_back(lookup_of_place(*place, false)), selection);
  } else {
    lookups = plan_usual_places(selection);
  }
  if (!lookups.each.empty()) {
    follow_service(lookups.each.front(), kind, setting);
  }
  doubt_empty_stores(lookups, kind, setting);
  return lookups;
}

Search one_after_another(std::vector<Search> searches) {
  return [searches = std::move(searches)](const StopCondition& stop) {
    Sightings seen;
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
    return kind != nullptr ? plan_place_of_service(selection, *kind) : plan_usual_places(selection);
  }
  const auto places = std::make_shared<PlacesBelow>(selection.kind);
  Lookups lookups;
  for (const Path& path : selection.paths) {
    lookups.each.push_back(lookup_of_path(path, selection.kind, places));
  }
  return lookups;
}

std::vector<Store> without_repeats(std::vector<Store> stores, std::size_t settled) {
  std::map<std::pair<std::string, bool>, std::size_t> place_of;
  std::vector<std::vector<Search>> searches;
  std::vector<Store> distinct;
  for (Store& store : stores) {
    Search search = std::exchange(store.find_skipped, nullptr);
    std::size_t& place =
        place_of.try_emplace({store.real_root.string(), store.is_optional}, distinct.size())
            .first->second;
    if (place == distinct.size() || distinct.size() < settled ||
        (place < settled && !distinct[place].parts.empty())) {
      place = distinct.size();
      distinct.push_back(std::move(store));
      searches.emplace_back();
    } else if (!distinct[place].parts.empty()) {
      widen(distinct[place], std::move(store));
    }
    if (search) {
      searches[place].push_back(std::move(search));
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
    std::ranges::move(lookup.find(stop), std::back_inserter(stores));
  }
  if (stores.empty() && lookups.if_none_is_found) {
    stores = lookups.if_none_is_found->find(stop);
  }
  return without_repeats(std::move(stores));
}

}  // namespace blobcheck::stores
