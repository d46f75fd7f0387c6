#include "repair/own_directories.h"

#include <algorithm>

#include "platform/ownership.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "repair/refusal.h"

namespace blobcheck::repair {
namespace {

bool ends_within(const Path& directory, const platform::SafePathWalk& walk) {
  return StorePath::within(platform::resolved_path(directory), walk.real_path()).has_value();
}

StorePath nearest_present(const Inventory& store, StorePath directory) {
  while (!directory.is_top() && !platform::info_of(store.path_to(directory))) {
    directory = directory.parent();
  }
  return directory;
}

platform::SafePathWalk walk_inside(const Inventory& store, const StorePath& directory) {
  platform::SafePathWalk walk(store.path_to(directory));
  const auto holds_it = [&](const StorePath& part) {
    return ends_within(store.path_to(part), walk);
  };
  const auto& linkable = store.linkable_directories;
  if (!holds_it(StorePath()) && std::none_of(linkable.begin(), linkable.end(), holds_it)) {
    throw Refusal(fmt::format("{} leads out of the store, to {}", store.path_to(directory),
                              walk.real_path()));
  }
  return walk;
}

}  // namespace

platform::Directory open_inside(const Inventory& store, const StorePath& directory,
                                platform::Access access) {
  return walk_inside(store, directory).open_directory(access);
}

void require_inside(const Inventory& store, const StorePath& directory) {
  (void)open_inside(store, nearest_present(store, directory), platform::Access::change);
}

platform::Directory make_own_directory(const Inventory& store, const StorePath& parent,
                                       const char* purpose, platform::Durability durability) {
  return open_inside(store, parent, platform::Access::change)
      .make_own_child(std::string(kOwnDirectory), durability)
      .make_own_child(purpose, durability);
}

std::optional<platform::Directory> find_own_directory(const Inventory& store,
                                                      const StorePath& parent, const char* purpose,
                                                      platform::Access access) {
  if (!platform::link_info_of(store.path_to(parent / kOwnDirectory))) {
    return std::nullopt;
  }
  const auto own = open_inside(store, parent, access).child(std::string(kOwnDirectory));
  return own ? own->child(purpose) : std::nullopt;
}

platform::Directory directory_holding(const Inventory& store, const StorePath& path,
                                      const std::optional<platform::FileInfo>& author) {
  const StorePath directory = path.parent();
  if (!directory.is_top() && !platform::info_of(store.path_to(directory))) {
    return directory_holding(store, directory, author)
        .make_child(directory.name(), platform::Durability::synced);
  }
  const platform::SafePathWalk walk = walk_inside(store, directory);
  platform::Directory opened = walk.open_directory(platform::Access::change);
  if (author && !platform::may_change_on_word_of(*author, opened.info()) &&
      !ends_within(store.root, walk)) {
    throw Refusal(
        fmt::format("{} is outside the store and belongs to another user", opened.path()));
  }
  return opened;
}

StorePath parent_near(const Inventory& store, const StorePath& preferred, const StorePath& path) {
  StorePath directory = nearest_present(store, path.parent());
  const std::uint64_t mount = platform::mount_of(store.path_to(directory));
  if (platform::mount_of(store.path_to(preferred)) == mount) {
    return preferred;
  }
  while (!directory.is_top() && platform::mount_of(store.path_to(directory.parent())) == mount) {
    directory = directory.parent();
  }
  return directory;
}

}  // namespace blobcheck::repair
