#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "domain/digest.h"
#include "stores/store.h"

// Which stores a user means. Any one location may hang, so each has a look-up of its own.
namespace blobcheck::stores {

std::vector<std::string> kind_names();

struct Selection {
  // With none, the default locations of `kind`, or else of Ollama.
  std::vector<Path> paths;
  std::string kind;         // Empty unless the user named one.
  bool all = false;         // With no path: every usual location.
  bool of_service = false;  // With no path: where the application's system service keeps its store.
  std::optional<Digest> digest;  // What the one path, a file, should have.
};

struct Lookup {
  Path location;
  // A path that the user named and that holds no store gives a Store whose inventory says so.
  // Throws Stopped once the condition is overdue.
  std::function<std::vector<Store>(const StopCondition&)> find;
  // May be unset. Some of the same stores, for a run that cannot wait for `find` to walk a disk.
  std::function<std::vector<Store>(const StopCondition&)> find_nearest;
  // May be unset. The answer of `find`, if an earlier look-up has just learned it. Touches no file.
  std::function<std::optional<Store>()> take_known;
};

struct Lookups {
  std::vector<Lookup> each;
  std::optional<Lookup> if_none_is_found;
};

// This touches none of the locations.
Lookups plan_lookups(const Selection& selection);

// Makes one of those with one real root and named list, which covers and looks around for all. The
// first `settled` are in use, so one that asks for more than they cover stays beside them. Touches
// no file.
std::vector<Store> without_repeats(std::vector<Store> stores, std::size_t settled = 0);

// All of the above, one after another.
std::vector<Store> find_stores(const Selection& selection, const StopCondition& stop = {});

}  // namespace blobcheck::stores
