#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "io/folder.h"
#include "model/inventory.h"

// blobcheck's folders inside a store: <parent>/.blobcheck/<purpose>.
namespace blobcheck::repair {

// Says why something was left as it is.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr const char* kQuarantineFolder = "quarantine";

io::Folder make_own_folder(const Inventory& store, const std::string& parent, const char* purpose);
std::optional<io::Folder> find_own_folder(const Inventory& store, const std::string& parent,
                                          const char* purpose);

// Refuses a folder of the store that a link puts outside it.
void require_inside(const Inventory& store, const std::string& folder);

// The folder that holds `path`, made if it is absent. Refuses one that a link puts outside the
// store.
io::Folder folder_holding(const Inventory& store, const std::string& path);

// The parent for an own folder from which a rename reaches `path`: `preferred`, or else the first
// folder on the way to `path` that is on its file system.
std::string parent_near(const Inventory& store, const std::string& preferred,
                        const std::string& path);

// Keeps a second blobcheck from changing the store for as long as the result lives. The lock is on
// the store's folder, so it leaves no file. Waits a few seconds, and then refuses.
io::Folder lock_store(const Inventory& store);

}  // namespace blobcheck::repair
