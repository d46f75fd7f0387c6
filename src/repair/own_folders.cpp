#include "repair/own_folders.h"

#include <algorithm>

#include "platform/ownership.h"
#include "platform/paths.h"
#include "platform/route.h"
#include "repair/refusal.h"

namespace blobcheck::repair {
namespace {

bool ends_within(const Path& folder, const platform::Route& route) {
  return StorePath::within(platform::resolved_path(folder), route.real_path()).has_value();
}

StorePath nearest_present(const Inventory& store, StorePath folder) {
  while (!folder.is_top() && !platform::info_of(store.path_to(folder))) {
    folder = folder.parent();
  }
  return folder;
}

platform::Route route_inside(const Inventory& store, const StorePath& folder) {
  platform::Route route(store.path_to(folder));
  const auto holds_it = [&](const StorePath& part) {
    return ends_within(store.path_to(part), route);
  };
  const auto& linkable = store.linkable_folders;
  if (!holds_it(StorePath()) && std::none_of(linkable.begin(), linkable.end(), holds_it)) {
    throw Refusal(about_repair::LeadsOutOfStore{store.path_to(folder), route.real_path()});
  }
  return route;
}

}  // namespace

platform::Folder open_inside(const Inventory& store, const StorePath& folder,
                             platform::Access access) {
  return route_inside(store, folder).open_folder(access);
}

void require_inside(const Inventory& store, const StorePath& folder) {
  (void)open_inside(store, nearest_present(store, folder), platform::Access::change);
}

platform::Folder make_own_folder(const Inventory& store, const StorePath& parent,
                                 const char* purpose) {
  return open_inside(store, parent, platform::Access::change)
      .make_own_child(std::string(kOwnFolder))
      .make_own_child(purpose);
}

std::optional<platform::Folder> find_own_folder(const Inventory& store, const StorePath& parent,
                                                const char* purpose, platform::Access access) {
  if (!platform::link_info_of(store.path_to(parent / kOwnFolder))) {
    return std::nullopt;
  }
  const auto own = open_inside(store, parent, access).child(std::string(kOwnFolder));
  return own ? own->child(purpose) : std::nullopt;
}

platform::Folder folder_holding(const Inventory& store, const StorePath& path,
                                const std::optional<platform::FileInfo>& author) {
  const StorePath folder = path.parent();
  if (!folder.is_top() && !platform::info_of(store.path_to(folder))) {
    return folder_holding(store, folder, author)
        .make_child(folder.name(), platform::Durability::synced);
  }
  const platform::Route route = route_inside(store, folder);
  platform::Folder home = route.open_folder(platform::Access::change);
  if (author && !platform::may_change_on_word_of(*author, home.info()) &&
      !ends_within(store.root, route)) {
    throw Refusal(about_repair::AnotherUsersFolder{home.path()});
  }
  return home;
}

StorePath parent_near(const Inventory& store, const StorePath& preferred, const StorePath& path) {
  StorePath folder = nearest_present(store, path.parent());
  const std::uint64_t mount = platform::mount_of(store.path_to(folder));
  if (platform::mount_of(store.path_to(preferred)) == mount) {
    return preferred;
  }
  while (!folder.is_top() && platform::mount_of(store.path_to(folder.parent())) == mount) {
    folder = folder.parent();
  }
  return folder;
}

}  // namespace blobcheck::repair
