#include "repair/own_folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "io/paths.h"
#include "model/text.h"

namespace blobcheck::repair {
namespace {

bool lies_within(const std::string& folder, const std::string& path) {
  return path == folder || io::path_below(folder, path).has_value();
}

io::Folder open_or_make(const Inventory& store, const std::string& folder) {
  if (folder.empty() || io::info_of(store.path_to(folder))) {
    return io::Folder::open(store.path_to(folder));
  }
  return open_or_make(store, parent_of(folder))
      .make_child(base_name(folder), io::Durability::synced);
}

}  // namespace

void require_inside(const Inventory& store, const std::string& folder) {
  const std::string resolved = io::resolved_path(store.path_to(folder));
  const auto holds_it = [&](const std::string& part) {
    return lies_within(io::resolved_path(store.path_to(part)), resolved);
  };
  if (!holds_it("") && std::none_of(store.annexes.begin(), store.annexes.end(), holds_it)) {
    throw Refusal(fmt::format("{} leads out of the store, to {}", store.path_to(folder), resolved));
  }
}

io::Folder make_own_folder(const Inventory& store, const std::string& parent, const char* purpose) {
  require_inside(store, parent);
  return io::Folder::open(store.path_to(parent))
      .make_child(std::string(kOwnFolder), io::Durability::synced)
      .make_child(purpose, io::Durability::synced);
}

std::optional<io::Folder> find_own_folder(const Inventory& store, const std::string& parent,
                                          const char* purpose) {
  if (!io::link_info_of(store.path_to(join_path(parent, kOwnFolder)))) {
    return std::nullopt;
  }
  require_inside(store, parent);
  const auto own = io::Folder::open(store.path_to(parent)).child(std::string(kOwnFolder));
  return own ? own->child(purpose) : std::nullopt;
}

io::Folder folder_holding(const Inventory& store, const std::string& path) {
  require_inside(store, parent_of(path));
  return open_or_make(store, parent_of(path));
}

std::string parent_near(const Inventory& store, const std::string& preferred,
                        const std::string& path) {
  std::string folder = parent_of(path);
  while (!folder.empty() && !io::info_of(store.path_to(folder))) {
    folder = parent_of(folder);
  }
  const std::uint64_t mount = io::mount_of(store.path_to(folder));
  if (io::mount_of(store.path_to(preferred)) == mount) {
    return preferred;
  }
  while (!folder.empty() && io::mount_of(store.path_to(parent_of(folder))) == mount) {
    folder = parent_of(folder);
  }
  return folder;
}

io::Folder lock_store(const Inventory& store) {
  using namespace std::chrono_literals;
  io::Folder root = io::Folder::open(store.root);
  const auto patience = std::chrono::steady_clock::now() + 5s;
  while (!root.try_lock()) {
    if (std::chrono::steady_clock::now() > patience) {
      throw Refusal(
          fmt::format("another blobcheck is changing {}; try again when it is done", store.root));
    }
    std::this_thread::sleep_for(20ms);
  }
  return root;
}

}  // namespace blobcheck::repair
