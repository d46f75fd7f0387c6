#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "stores/generic.h"
#include "stores/search.h"
#include "stores/usual_locations.h"

// Which stores a path means. Nothing here searches around them: that is left to
// Store::find_skipped. `kind` is empty unless the user named one. Whatever takes a StopCondition
// throws Stopped once that is overdue.
namespace blobcheck::stores {

// For the paths of one command, as `unresolved` gives them. Any thread may use it.
//
// To learn what a file means is to read its directory, and a shell may expand `*.gguf` to
// thousands of files. So the first `find` in a directory also answers for the others there.
class Locator {
 public:
  // Touches no file.
  explicit Locator(const std::string& kind, const std::vector<Path>& paths = {});

  // Never empty: a path with no store gives one whose inventory says so.
  std::vector<Store> find(const Path& path, const StopCondition& stop);
  // Those of them that are found without a walk.
  std::vector<Store> find_nearest(const Path& path, const StopCondition& stop);
  // What `find` has learned of this path while it was asked for another. It answers only once, and
  // touches no file.
  std::optional<Store> take_known(const Path& path);

 private:
  using PathsByName = std::map<std::string, Path>;

  std::optional<Store> find_file(const Path& path, const Path& file, const StopCondition& stop);
  PathsByName take_files_beside(const Path& path, const Path& file, const StopCondition& stop);

  const std::string kind_;
  LocationsBelow locations_;
  std::mutex mutex_;  // For the two below. It is not held while a file is touched.
  std::map<std::string, PathsByName> paths_by_directory_;
  std::map<std::string, Store> known_;
};

// Empty if no store is there, and nothing suggests that one should be. `all` adds the stores that
// lie beside the application's only one.
std::vector<Store> stores_at_location(const Location& location, bool all,
                                      const StopCondition& stop);

// A store whose inventory says why the path holds none.
Store nothing_at(const Path& path, const std::string& kind);
// One file, which should have this digest whatever its directory says.
Store store_of_file(const Path& path, const Digest& digest);
// The store that the directory is a part of, or that the user says it is.
std::optional<Recognised> store_meant_by(const Path& directory, const std::string& kind,
                                         const StopCondition& stop);
// All of the store, unless `directory` means one model of it.
Store part_of(const Recognised& around, const Path& directory);

using Search = std::function<SkippedPaths(const StopCondition&)>;

// The store will look there first. The search may throw Stopped.
void add_search(Store& store, Search search);

// known_store.cpp

// It searches below its own root, but not in the stores whose roots are `searched_apart`.
Store known_store(const Recognised& store, std::set<std::string> searched_apart = {});

// directory_search.cpp

// Every store that a directory covers. Never empty, as for Locator::find.
std::vector<Store> stores_in_directory(const Path& directory, const std::string& kind,
                                       LocationsBelow& locations, const StopCondition& stop);

// unknown_directory.cpp

// An inventory that says that there is no store, and where else to look.
Inventory no_store_at(const Path& path, const std::string& kind, const StopCondition& stop);
// The digest-named files and the plain files below a directory, or else `no_store_at`. `left_out`
// starts with the stores that are known to lie there.
Inventory read_unknown_directory(const Path& path, const std::string& kind,
                                 generic::LeftOut& left_out, const ReadContext& reading);

}  // namespace blobcheck::stores
