#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stores/search.h"
#include "stores/usual_places.h"

// Which stores one directory means. Nothing here searches around them: that is left to
// Store::find_skipped. These throw Stopped once the condition is overdue.
namespace blobcheck::stores {

// Never empty: a path with no store gives one whose inventory says so. `kind` is empty unless the
// user named one, and `places` must be for the same.
std::vector<Store> locate(const Path& path, const std::string& kind, PlacesBelow& places,
                          const StopCondition& stop);

// Empty if no store is there, and nothing suggests that one should be. `all` adds the stores that
// lie beside the owner's only one.
std::vector<Store> locate_in_place(const Place& place, bool all, const StopCondition& stop);

// A store whose inventory says why the path holds none.
Store nothing_at(const Path& path, const std::string& kind);
// The store that the directory is a part of, or that the user says it is.
std::optional<Recognised> store_meant_by(const Path& directory, const std::string& kind,
                                         const StopCondition& stop);
// All of the store, unless `path`, which lies in `directory` or is that, means one model of it.
Store part_of(const Recognised& around, const Path& directory, const Path& path);

using Search = std::function<Sightings(const StopCondition&)>;

// The store will look there first. The search may throw Stopped.
void add_search(Store& store, Search search);

}  // namespace blobcheck::stores
