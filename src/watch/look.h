#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "stores/catalogue.h"
#include "watch/resources.h"

// Finding and listing the stores of one place, and setting the watches that tell when to do so
// again.
namespace blobcheck::watch {

// A read of a blob that failed. It counts against the file until a read verifies that, whatever
// happens to its times.
struct FailedRead {
  FileIdentity file;
  bool had_wrong_bytes = false;
};

struct SeenBlob {
  std::optional<platform::FileInfo> file;  // Nothing if it is absent.
  // When another check last had trouble with this very file, in nanoseconds since 1970.
  std::int64_t doubted_ns = 0;
  // The rest is only for the guard.
  std::string path_end;  // How the path of an open of it ends.
  std::optional<FailedRead> recorded_failure;
  bool was_restored = false;
};

struct StoreView {
  stores::Store store;
  std::shared_ptr<const Inventory> inventory;  // Narrowed to the scope.
  std::vector<SeenBlob> blobs;                 // In the inventory's order.
  std::map<StorePath, FileIdentity> other_files;
  bool hides_changes = false;
};

// Which changes under one watch concern the place.
struct Interest {
  bool is_in_all = false;
  bool is_in_stamps = false;
  std::set<std::string> names;        // Those on the way to the place.
  std::set<std::string> stamp_names;  // Those on the way to its stamps.
  Path directory;                     // If it is in all.
  std::string file_name;              // If it is a file that is watched.

  bool operator==(const Interest&) const = default;
};

struct Look {
  Moment began;
  std::vector<StoreView> stores;
  std::map<platform::WatchId, Interest> interests;
  // Only for the guard: where its marks are, and the files beside the blobs.
  std::set<std::uint64_t> devices;
  std::unordered_set<std::string> names_of_no_blob;
  bool must_be_polled = false;
  std::vector<Message> warnings;
};

Look look_at_place(Resources& resources, const stores::Lookup& lookup, bool reads_stamps);

// A look at a large store takes long, and no open in these directories, or below, may slip by
// meanwhile.
void guard_new_directories(Resources& resources, std::vector<Path> directories);

}  // namespace blobcheck::watch
