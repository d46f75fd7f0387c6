#include "stores/usual_locations.h"

#include <algorithm>
#include <tuple>

#include "platform/error.h"
#include "platform/file_info.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "stores/files/directory_contents.h"

namespace blobcheck::stores {
namespace {

std::vector<Location> locations_from_settings(std::vector<Location> locations,
                                              const StoreKind& kind) {
  for (Location& location : locations) {
    location.path = unresolved(location.path);
    location.is_default = false;
    location.kind = kind.name;
  }
  return locations;
}

// Many stores may be named, and most hold nothing else, so one call must rule a location out.
bool may_have_way_to(const Path& directory, const StorePath& location) {
  try {
    return platform::link_info_of(directory / location.text().substr(0, location.text().find('/')))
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

std::vector<Location> locations_in_environment(const StoreKind& kind) {
  std::vector<Location> locations = kind.locations ? kind.locations() : std::vector<Location>();
  for (Location& location : locations) {
    location.path = unresolved(location.path);
    location.kind = kind.name;
  }
  return locations;
}

std::vector<Location> locations_in_system_settings(const StoreKind& kind) {
  if (!kind.locations_in_system_settings) {
    return {};
  }
  return locations_from_settings(kind.locations_in_system_settings(), kind);
}

std::vector<Location> locations_in_user_settings(const StoreKind& kind) {
  const auto home = platform::home_directory();
  if (!kind.locations_in_user_settings || !home) {
    return {};
  }
  return locations_from_settings(kind.locations_in_user_settings(*home), kind);
}

std::vector<Path> default_locations(std::string_view kind) {
  std::vector<Path> paths;
  if (const StoreKind* const known = kind_named(kind)) {
    for (const Location& location : locations_in_environment(*known)) {
      if (location.is_default) {
        paths.push_back(location.path);
      }
    }
  }
  return paths;
}

std::vector<Location> every_usual_location() {
  std::vector<Location> locations;
  for (const StoreKind* const kind : kinds_by_rank()) {
    for (const auto ask :
         {locations_in_environment, locations_in_system_settings, locations_in_user_settings}) {
      std::ranges::move(ask(*kind), std::back_inserter(locations));
    }
  }
  return locations;
}

const std::vector<Location>& LocationsBelow::Source::get() {
  const std::lock_guard lock(mutex);
  if (!locations) {
    locations.emplace();
    for (const StoreKind* const kind : kinds_by_rank()) {
      std::ranges::move(ask(*kind), std::back_inserter(*locations));
    }
  }
  return *locations;
}

std::vector<Location> LocationsBelow::in(const Path& directory) {
  std::vector<const std::vector<Location>*> lists{&environment_.get(), &system_settings_.get()};
  if (shares_a_tree_with_home(directory)) {
    lists.push_back(&user_settings_.get());
  }
  std::vector<Location> below;
  for (const StoreKind& known : known_kinds()) {
    if ((!kind_.empty() && kind_ != known.name) || kind_named(known.name) != &known) {
      continue;
    }
    for (const auto* const list : lists) {
      std::ranges::copy_if(*list, std::back_inserter(below), [&](const Location& location) {
        if (location.kind != known.name || location.path.size() <= directory.size()) {
          return false;
        }
        const StorePath inner = StorePath::within(directory, location.path).value_or(StorePath());
        return !inner.is_top() && (!location.is_plain_cache || files::is_hidden(inner));
      });
    }
    const auto add = [&](const StorePath& name) {
      if (!name.is_top() && may_have_way_to(directory, name)) {
        below.push_back({.path = name.under(directory), .kind = known.name});
      }
    };
    add(known.home_location);
    std::ranges::for_each(known.other_home_locations, add);
    std::ranges::for_each(known.usual_names, add);
  }
  return below;
}

}  // namespace blobcheck::stores
