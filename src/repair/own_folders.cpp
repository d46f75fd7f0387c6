#include "repair/own_folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "platform/paths.h"
#include "platform/process.h"
#include "platform/route.h"
#include "base/text.h"

namespace blobcheck::repair {
namespace {

bool lies_within(const std::string& folder, const std::string& path) {
  return path == folder || platform::path_below(folder, path).has_value();
}

std::string nearest_present(const Inventory& store, std::string folder) {
  while (!folder.empty() && !platform::info_of(store.path_to(folder))) {
    folder = parent_of(folder);
  }
  return folder;
}

platform::Route route_inside(const Inventory& store, const std::string& folder) {
  platform::Route route(store.path_to(folder));
  const auto holds_it = [&](const std::string& part) {
    return lies_within(platform::resolved_path(store.path_to(part)), route.real_path());
  };
  if (!holds_it("") && std::none_of(store.linkable_folders.begin(), store.linkable_folders.end(), holds_it)) {
    throw Refusal(
        fmt::format("{} leads out of the store, to {}", store.path_to(folder), route.real_path()));
  }
  return route;
}

}  // namespace

platform::Folder open_inside(const Inventory& store, const std::string& folder, platform::Access access) {
  return route_inside(store, folder).open_folder(access);
}

void require_inside(const Inventory& store, const std::string& folder) {
  (void)open_inside(store, nearest_present(store, folder), platform::Access::change);
}

platform::Folder make_own_folder(const Inventory& store, const std::string& parent, const char* purpose) {
  return open_inside(store, parent, platform::Access::change)
      .make_own_child(std::string(kOwnFolder))
      .make_own_child(purpose);
}

std::optional<platform::Folder> find_own_folder(const Inventory& store, const std::string& parent,
                                          const char* purpose, platform::Access access) {
  if (!platform::link_info_of(store.path_to(join_path(parent, kOwnFolder)))) {
    return std::nullopt;
  }
  const auto own = open_inside(store, parent, access).child(std::string(kOwnFolder));
  return own ? own->child(purpose) : std::nullopt;
}

platform::Folder folder_holding(const Inventory& store, const std::string& path) {
  return folder_chosen_by(platform::current_user(), store, path);
}

platform::Folder folder_chosen_by(std::uint32_t author, const Inventory& store, const std::string& path) {
  const std::string folder = parent_of(path);
  if (!folder.empty() && !platform::info_of(store.path_to(folder))) {
    return folder_chosen_by(author, store, folder)
        .make_child(base_name(folder), platform::Durability::synced);
  }
  const platform::Route route = route_inside(store, folder);
  platform::Folder home = route.open_folder(platform::Access::change);
  if (platform::is_root() && author != 0 && home.info().owner.user != author &&
      !lies_within(platform::resolved_path(store.root), route.real_path())) {
    throw Refusal(fmt::format("{} is outside the store, and another user's", home.path()));
  }
  return home;
}

std::string parent_near(const Inventory& store, const std::string& preferred,
                        const std::string& path) {
  std::string folder = nearest_present(store, parent_of(path));
  const std::uint64_t mount = platform::mount_of(store.path_to(folder));
  if (platform::mount_of(store.path_to(preferred)) == mount) {
    return preferred;
  }
  while (!folder.empty() && platform::mount_of(store.path_to(parent_of(folder))) == mount) {
    folder = parent_of(folder);
  }
  return folder;
}

platform::Folder lock_store(const Inventory& store) {
  using namespace std::chrono_literals;
  platform::Folder root = platform::Route(store.root).open_folder(platform::Access::read);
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
