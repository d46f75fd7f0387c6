#pragma once

#include <optional>

#include "domain/inventory.h"
#include "platform/directory.h"
#include "platform/permission.h"

// blobcheck's directories inside a store: <parent>/.blobcheck/<purpose>.
namespace blobcheck::repair {

constexpr const char* kQuarantineDirectory = "quarantine";
constexpr const char* kWorkDirectory = "work";

// Refuses a directory of the store that a symlink puts outside it, and one that another user's
// symlink leads root to if that user lacks the access. What is judged is the very directory that is
// opened.
platform::Directory open_inside(const Inventory& store, const StorePath& directory,
                                platform::Access access);

platform::Directory make_own_directory(
    const Inventory& store, const StorePath& parent, const char* purpose,
    platform::Durability durability = platform::Durability::synced);
std::optional<platform::Directory> find_own_directory(const Inventory& store,
                                                      const StorePath& parent, const char* purpose,
                                                      platform::Access access);

// Refuses now, before any work is done, what `directory_holding` would refuse later. Makes nothing.
void require_inside(const Inventory& store, const StorePath& directory);

// The directory that holds `path`, made if it is absent, and opened as `open_inside` does. Where
// the owner of `author` chose the path, root refuses a directory outside the store unless it is
// theirs.
platform::Directory directory_holding(
    const Inventory& store, const StorePath& path,
    const std::optional<platform::FileInfo>& author = std::nullopt);

// The parent for an own directory from which a rename reaches `path`: `preferred`, or else the
// first directory on the way to `path` that is on its file system.
StorePath parent_near(const Inventory& store, const StorePath& preferred, const StorePath& path);

}  // namespace blobcheck::repair
