#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stores/usual_places.h"

// Every store that a directory covers. `kind` is empty unless the user named one. All of these
// throw Stopped once the condition is overdue.
namespace blobcheck::stores {

// Never empty: a directory with no store gives one whose inventory says so.
std::vector<Store> stores_in_directory(const Path& directory, const std::string& kind,
                                       PlacesBelow& places, const StopCondition& stop);
// Those of them that are found without a walk.
std::vector<Store> usual_stores_in(const Path& directory, const std::string& kind,
                                   PlacesBelow& places, const StopCondition& stop);

}  // namespace blobcheck::stores
