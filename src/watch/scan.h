#pragma once

// Reading the stores of one location, or the parts of them that changed, and setting the watches
// that say when to do so again.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "stores/catalogue.h"
#include "watch/tasks.h"

namespace blobcheck::watch {

struct ScannedBlob {
  std::optional<platform::FileInfo> file;  // Nothing if it is absent.
  // When another check last had trouble with this very file, in nanoseconds since 1970.
  std::int64_t doubted_ns = 0;
  std::int64_t scrubbed_ns = 0;  // By its stamp, as in TrackedBlob.

  // For the guard, as in TrackedBlob.
  std::string path_end;
  std::optional<FailedRead> failed_read;
  bool was_restored = false;
};

struct StoreScan {
  stores::Store store;
  std::vector<StorePath> parts;    // Those that were read. None for the whole store.
  Inventory inventory;             // Narrowed to the scope.
  std::vector<ScannedBlob> blobs;  // In the inventory's order.
  std::map<StorePath, FileIdentity> other_files;
  bool hides_changes = false;
};

// Which events of one watch concern the location.
struct Subscription {
  std::set<std::string> names;        // Those on the way to a store.
  std::set<std::string> stamp_names;  // Those on the way to its stamps.
  bool is_of_stamps = false;

  // For a directory or file of a store, where every event does.
  Path root;
  Path path;
  // Its events do not give one path: it is a file, or has several paths or stores.
  bool needs_full_scan = false;

  void add(const Subscription& other);
};

// By a store's root: the file records that `protect --to` kept for it.
using RecordsElsewhere = std::map<std::string, std::vector<Path>>;

struct LocationScan {
  std::vector<StoreScan> stores;
  std::map<platform::WatchId, Subscription> subscriptions;
  // Directories that may have changed before their watch was set, unless it was set already.
  std::set<platform::WatchId> changed_meanwhile;
  bool saw_writing = false;      // Some file may be invalid only because it is not finished.
  bool needs_full_scan = false;  // This partial one settles nothing.
  bool must_be_polled = false;
  RecordsElsewhere records;
  std::vector<std::string> warnings;

  // For the guard: where its marks are, and the files beside the blobs.
  std::set<std::uint64_t> devices;
  std::unordered_set<std::string> names_of_no_blob;
};

// What events have named in one store.
struct StoreChanges {
  stores::Store store;
  std::set<StorePath> paths;
  std::set<std::string> stamps;  // File names.
  bool has_new_stamp_directory = false;
};

// `records` are those of the last scan, which saves reading a store again once they are found.
LocationScan scan_location(Resources& resources, const stores::Lookup& lookup,
                           const RecentActivity& recent, const RecordsElsewhere& records);
LocationScan scan_changes(Resources& resources, const std::vector<StoreChanges>& changes,
                          const RecentActivity& recent);

// The independent parts that hold these paths. None if some path lies in no such part.
std::vector<StorePath> parts_with(const stores::Store& store, const std::set<StorePath>& paths);

// A scan may take long, and no open in these directories, or below, may slip by meanwhile.
void guard_new_directories(Resources& resources, std::vector<Path> directories);

}  // namespace blobcheck::watch
