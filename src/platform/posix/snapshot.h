#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/change_feed.h"
#include "platform/file_info.h"

// Changes found by comparing, for a system that does not report which entry of a directory changed.
namespace blobcheck::platform {

struct Snapshot {
  struct Item {
    FileType type = FileType::special;
    std::uint64_t inode = 0;
    std::optional<FileIdentity> identity;  // Only with Detail::content, and of no directory.
  };

  std::optional<FileInfo> itself;  // Nothing if it could not be seen.
  std::map<std::string, Item> entries;
};

// Of a file, or of a directory and its entries. Follows a symlink only to that. Throws Error.
Snapshot snapshot_of(const Path& path, ChangeFeed::Detail detail);

// None is `closed`, which no comparison shows. A file that is new counts as written, unless it
// only got another name.
std::vector<Change> changes_between(const Snapshot& before, const Snapshot& after, WatchId watch);

}  // namespace blobcheck::platform
