#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "platform/folder.h"
#include "platform/permission.h"
#include "domain/inventory.h"

// blobcheck's folders inside a store: <parent>/.blobcheck/<purpose>.
namespace blobcheck::repair {

// Says why something was left as it is.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr const char* kQuarantineFolder = "quarantine";

// Refuses a folder of the store that a link puts outside it, and one that another user's link leads
// root to if that user lacks the access. What is judged is the very folder that is opened.
platform::Folder open_inside(const Inventory& store, const std::string& folder, platform::Access access);

platform::Folder make_own_folder(const Inventory& store, const std::string& parent, const char* purpose);
std::optional<platform::Folder> find_own_folder(const Inventory& store, const std::string& parent,
                                          const char* purpose, platform::Access access);

// Refuses now, before any work is done, what `folder_holding` would refuse later. Makes nothing.
void require_inside(const Inventory& store, const std::string& folder);

// The folder that holds `path`, made if it is absent, and opened as `open_inside` does.
platform::Folder folder_holding(const Inventory& store, const std::string& path);

// The same, for a path that `author` chose. Root refuses a folder in an annex unless it is theirs.
platform::Folder folder_chosen_by(std::uint32_t author, const Inventory& store, const std::string& path);

// The parent for an own folder from which a rename reaches `path`: `preferred`, or else the first
// folder on the way to `path` that is on its file system.
std::string parent_near(const Inventory& store, const std::string& preferred,
                        const std::string& path);

// Keeps a second blobcheck from changing the store for as long as the result lives. The lock is on
// the store's folder, so it leaves no file. Waits a few seconds, and then refuses.
platform::Folder lock_store(const Inventory& store);

}  // namespace blobcheck::repair
