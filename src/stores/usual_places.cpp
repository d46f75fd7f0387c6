#include "stores/usual_places.h"

#include <algorithm>
#include <tuple>

#include "platform/error.h"
#include "platform/file_info.h"
#include "platform/paths.h"
#include "platform/process.h"

namespace blobcheck::stores {
namespace {

std::vector<Place> places_from_settings(std::vector<Place> places, const StoreKind& kind) {
  for (Place& place : places) {
    place.path = unresolved(place.path);
    place.is_default = false;
    place.kind = kind.name;
  }
  return places;
}

// Many stores may be named, and most hold nothing else, so one call must rule a place out.
bool may_have_way_to(const Path& directory, const StorePath& place) {
  try {
    return platform::link_info_of(directory / place.text().substr(0, place.text().find('/')))
        .has_value();
  } catch (const platform::Error&) {
    return true;
  }
}

bool shares_a_tree_with_home(const Path& directory) {
  const auto home = platform::home_directory();
  return home && (StorePath::within(directory, *home) || StorePath::within(*home, directory));
}

}  // namespace

Path unresolved(const Path& path) {
  if (std::none_of(path.begin(), path.end(),
                   [](const Path& name) { return name.filename_is_dot_dot(); })) {
    return platform::absolute_path(path);
  }
  return path.is_absolute() ? path : platform::absolute_path(".") / path;
}

std::vector<const StoreKind*> kinds_by_rank() {
  std::vector<const StoreKind*> kinds;
  for (const StoreKind& known : known_kinds()) {
    if (kind_named(known.name) == &known) {
      kinds.push_back(&known);
    }
  }
  const auto rank = [](const StoreKind* kind) {
    return std::tuple(kind->name != kDefaultKind, std::string_view(kind->name));
  };
  std::sort(kinds.begin(), kinds.end(),
            [&](const StoreKind* a, const StoreKind* b) { return rank(a) < rank(b); });
  return kinds;
}

std::vector<Place> places_in_environment(const StoreKind& kind) {
  std::vector<Place> places = kind.places ? kind.places() : std::vector<Place>();
  for (Place& place : places) {
    place.path = unresolved(place.path);
    place.kind = kind.name;
  }
  return places;
}

std::vector<Place> places_in_system_settings(const StoreKind& kind) {
  if (!kind.places_in_system_settings) {
    return {};
  }
  return places_from_settings(kind.places_in_system_settings(), kind);
}

std::vector<Place> places_in_user_settings(const StoreKind& kind) {
  const auto home = platform::home_directory();
  if (!kind.places_in_user_settings || !home) {
    return {};
  }
  return places_from_settings(kind.places_in_user_settings(*home), kind);
}

std::vector<Path> default_places(std::string_view kind) {
  std::vector<Path> paths;
  if (const StoreKind* const known = kind_named(kind)) {
    for (const Place& place : places_in_environment(*known)) {
      if (place.is_default) {
        paths.push_back(place.path);
      }
    }
  }
  return paths;
}

std::vector<Place> every_usual_place() {
  std::vector<Place> places;
  for (const StoreKind* const kind : kinds_by_rank()) {
    for (const auto ask :
         {places_in_environment, places_in_system_settings, places_in_user_settings}) {
      std::ranges::move(ask(*kind), std::back_inserter(places));
    }
  }
  return places;
}

const std::vector<Place>& PlacesBelow::Source::get() {
  const std::lock_guard lock(mutex);
  if (!places) {
    places.emplace();
    for (const StoreKind* const kind : kinds_by_rank()) {
      std::ranges::move(ask(*kind), std::back_inserter(*places));
    }
  }
  return *places;
}

std::vector<Place> PlacesBelow::in(const Path& directory) {
  std::vector<const std::vector<Place>*> lists{&environment_.get(), &system_settings_.get()};
  if (shares_a_tree_with_home(directory)) {
    lists.push_back(&user_settings_.get());
  }
  std::vector<Place> below;
  for (const StoreKind& known : known_kinds()) {
    if ((!kind_.empty() && kind_ != known.name) || kind_named(known.name) != &known) {
      continue;
    }
    for (const auto* const list : lists) {
      std::ranges::copy_if(*list, std::back_inserter(below), [&](const Place& place) {
        return place.kind == known.name && place.path.size() > directory.size() &&
               !StorePath::within(directory, place.path).value_or(StorePath()).is_top();
      });
    }
    const auto add = [&](const StorePath& name) {
      if (!name.is_top() && may_have_way_to(directory, name)) {
        below.push_back({.path = name.under(directory), .kind = known.name});
      }
    };
    add(known.home_place);
    std::ranges::for_each(known.usual_names, add);
  }
  return below;
}

}  // namespace blobcheck::stores
