#pragma once

#include <optional>

#include "domain/inventory.h"
#include "platform/folder.h"
#include "platform/permission.h"

// blobcheck's folders inside a store: <parent>/.blobcheck/<purpose>.
namespace blobcheck::repair {

constexpr const char* kQuarantineFolder = "quarantine";
constexpr const char* kWorkFolder = "work";

// Refuses a folder of the store that a link puts outside it, and one that another user's link leads
// root to if that user lacks the access. What is judged is the very folder that is opened.
platform::Folder open_inside(const Inventory& store, const StorePath& folder,
                             platform::Access access);

platform::Folder make_own_folder(const Inventory& store, const StorePath& parent,
                                 const char* purpose);
std::optional<platform::Folder> find_own_folder(const Inventory& store, const StorePath& parent,
                                                const char* purpose, platform::Access access);

// Refuses now, before any work is done, what `folder_holding` would refuse later. Makes nothing.
void require_inside(const Inventory& store, const StorePath& folder);

// The folder that holds `path`, made if it is absent, and opened as `open_inside` does. Where the
// owner of `author` chose the path, root refuses a folder outside the store unless it is theirs.
platform::Folder folder_holding(const Inventory& store, const StorePath& path,
                                const std::optional<platform::FileInfo>& author = std::nullopt);

// The parent for an own folder from which a rename reaches `path`: `preferred`, or else the first
// folder on the way to `path` that is on its file system.
StorePath parent_near(const Inventory& store, const StorePath& preferred, const StorePath& path);

}  // namespace blobcheck::repair
