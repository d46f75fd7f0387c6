#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "platform/error.h"
#include "stores/recognition.h"

// Looks for what a run might pass over, so that its report can name that.
namespace blobcheck::stores {

using Sightings = std::vector<SkippedPath>;

struct SearchPlan {
  // A store may share its directory with a whole disk of other files, and a check must not wait for
  // that.
  std::size_t most_directories = 10'000;
  std::chrono::nanoseconds most_time = std::chrono::seconds(2);
  // The roots of stores, and the followed symlinks, that have a search of their own.
  std::set<std::string> searched_apart;
  // What a reading found that is no part of the top store, and the directories that hold such
  // things and no blob. Nothing else in that store's own directories is looked at.
  std::vector<StorePath> strays;
  std::set<StorePath> directories_of_strays;
};

// All that lies below `top`, nearest first. `top.kind` is null unless it is a store. No link is
// followed. Where a limit or the condition ends it, the last sighting says so.
Sightings search_below(const Recognised& top, const SearchPlan& plan, const StopCondition& stop);

// These throw Stopped once the condition is overdue.

// The stores that a link to a directory leads to, or else the link itself.
Sightings look_through_link(const Path& link, const StopCondition& stop);
// The stores in the directory above `root`, and in the directories beside it.
Sightings search_around(const Path& root, const StopCondition& stop);
// The stores in a place, or what may hide one that should be there.
Sightings look_in_place(const Place& place, const StopCondition& stop);

// Why a store could be in this place unseen: it lies behind a link that leads nowhere, it cannot
// be read, or a variable names it and it is absent.
std::optional<SkippedPath> what_hides(const Place& place, const StopCondition& stop);
// The first error, other than absence, on the way to what would show a store in this directory.
std::optional<std::pair<StorePath, platform::Error>> fault_at(const Path& directory,
                                                              const StopCondition& stop);

// The symlink that is this path, or lies on the way to it, and leads to no directory.
std::optional<Path> dangling_symlink_on(const Path& path);

}  // namespace blobcheck::stores
