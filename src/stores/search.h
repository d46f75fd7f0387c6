#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "platform/error.h"
#include "stores/recognition.h"

// Looks for what a run might skip, so that its report can mention that.
namespace blobcheck::stores {

using SkippedPaths = std::vector<SkippedPath>;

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

// All that lies below `top`, nearest first. `top.kind` is null unless it is a store. No symlink is
// followed. Where a limit or the condition ends it, the last entry says so.
SkippedPaths search_below(const Recognised& top, const SearchPlan& plan, const StopCondition& stop);

// These throw Stopped once the condition is overdue.

// The stores that a symlink to a directory leads to, or else the symlink itself.
SkippedPaths search_behind_symlink(const Path& symlink, const StopCondition& stop);
// The stores in the directory above `root`, and in the directories beside it.
SkippedPaths search_around(const Path& root, const StopCondition& stop);
// The stores in a location, or what may hide one that should be there.
SkippedPaths search_location(const Location& location, const StopCondition& stop);

// Why a store could be in this location unseen: it lies behind a dangling symlink, it cannot
// be read, or a variable names it and it is absent.
std::optional<SkippedPath> obstacle_at(const Location& location, const StopCondition& stop);
// The first error, other than absence, on the way to what would show a store in this directory.
std::optional<std::pair<StorePath, platform::Error>> fault_at(const Path& directory,
                                                              const StopCondition& stop);

// True also where this user cannot tell.
bool may_exist(const Path& path);
// The symlink that is this path, or lies on the way to it, and leads to no directory.
std::optional<Path> dangling_symlink_on(const Path& path);

}  // namespace blobcheck::stores
