#include "repair/own_folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "io/paths.h"
#include "io/process.h"
#include "io/route.h"
#include "model/text.h"

namespace blobcheck::repair {
namespace {

bool lies_within(const std::string& folder, const std::string& path) {
  return path == folder || io::path_below(folder, path).has_value();
}

std::string nearest_present(const Inventory& store, std::string folder) {
  while (!folder.empty() && !io::info_of(store.path_to(folder))) {
    folder = parent_of(folder);
  }
  return folder;
}

io::Route route_inside(const Inventory& store, const std::string& folder) {
  io::Route route(store.path_to(folder));
  const auto holds_it = [&](const std::string& part) {
    return lies_within(io::resolved_path(store.path_to(part)), route.real_path());
  };
  if (!holds_it("") && std::none_of(store.annexes.begin(), store.annexes.end(), holds_it)) {
    throw Refusal(
        fmt::format("{} leads out of the store, to {}", store.path_to(folder), route.real_path()));
  }
  return route;
}

}  // namespace

io::Folder open_inside(const Inventory& store, const std::string& folder, io::Access access) {
  return route_inside(store, folder).open_folder(access);
}

void require_inside(const Inventory& store, const std::string& folder) {
  (void)open_inside(store, nearest_present(store, folder), io::Access::change);
}

io::Folder make_own_folder(const Inventory& store, const std::string& parent, const char* purpose) {
  return open_inside(store, parent, io::Access::change)
      .make_own_child(std::string(kOwnFolder))
      .make_own_child(purpose);
}

std::optional<io::Folder> find_own_folder(const Inventory& store, const std::string& parent,
                                          const char* purpose, io::Access access) {
  if (!io::link_info_of(store.path_to(join_path(parent, kOwnFolder)))) {
    return std::nullopt;
  }
  const auto own = open_inside(store, parent, access).child(std::string(kOwnFolder));
  return own ? own->child(purpose) : std::nullopt;
}

io::Folder folder_holding(const Inventory& store, const std::string& path) {
  return folder_chosen_by(io::current_user(), store, path);
}

io::Folder folder_chosen_by(std::uint32_t author, const Inventory& store, const std::string& path) {
  const std::string folder = parent_of(path);
  if (!folder.empty() && !io::info_of(store.path_to(folder))) {
    return folder_chosen_by(author, store, folder)
        .make_child(base_name(folder), io::Durability::synced);
  }
  const io::Route route = route_inside(store, folder);
  io::Folder home = route.open_folder(io::Access::change);
  if (io::is_root() && author != 0 && home.info().owner.user != author &&
      !lies_within(io::resolved_path(store.root), route.real_path())) {
    throw Refusal(fmt::format("{} is outside the store, and another user's", home.path()));
  }
  return home;
}

std::string parent_near(const Inventory& store, const std::string& preferred,
                        const std::string& path) {
  std::string folder = nearest_present(store, parent_of(path));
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
  io::Folder root = io::Route(store.root).open_folder(io::Access::read);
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
