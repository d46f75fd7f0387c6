// A directory covers three things: the stores that a walk recognises at any depth, the plain files
// between them, and what its directory symlinks lead to. Each followed symlink is searched as a
// directory of its own, so that its files are sealed, protected and repaired where they really are.
#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/files/files.h"
#include "stores/locate.h"

namespace blobcheck::stores {
namespace {

// The walk that looked for stores in the directory serves as its first reading.
Store unknown_directory_store(const Path& path, const std::string& kind, Inventory walked,
                              const std::vector<Recognised>& in_locations) {
  struct FirstReading {
    std::mutex mutex;
    std::optional<Inventory> inventory;

    std::optional<Inventory> take() {
      const std::lock_guard lock(mutex);
      return std::exchange(inventory, std::nullopt);
    }
  };
  const auto first = std::make_shared<FirstReading>();
  first->inventory = std::move(walked);
  return {path, platform::resolved_path(path), [=](const ReadContext& reading) {
            if (auto inventory = first->take(); inventory && !reading.must_list_anew) {
              return std::move(*inventory);
            }
            generic::LeftOut left_out{in_locations};
            return read_unknown_directory(path, kind, left_out, reading);
          }};
}

// Adds those that are not in `found` yet. A location may lie behind a symlink.
void add_stores_in(const std::vector<Location>& locations, std::vector<Recognised>& found,
                   const StopCondition& stop) {
  for (const Location& location : locations) {
    if (!platform::is_directory(location.path)) {
      continue;
    }
    for (Recognised& store : recognise(location.path, location.kind, stop)) {
      if (std::none_of(found.begin(), found.end(), [&](const Recognised& other) {
            return other.root.native() == store.root.native();
          })) {
        found.push_back(std::move(store));
      }
    }
  }
}

// A checksum list may name files through a symlink, and then the list's own store checks them.
void leave_out_listed(Store& store, std::set<std::string> real_paths) {
  store.is_optional = true;
  store.read = [listed = std::move(real_paths), root = store.real_root,
                read = std::move(store.read)](const ReadContext& reading) {
    Inventory inventory = read(reading);
    std::set<std::string> models;
    std::erase_if(inventory.undigested, [&](const UndigestedFile& file) {
      const bool is_listed = listed.contains(file.path.under(root).string());
      if (!is_listed) {
        models.insert(inventory.referrers[file.uses.front().referrer].model);
      }
      return is_listed;
    });
    for (const Blob& blob : inventory.blobs) {
      const std::vector<std::string> users = inventory.models_of(blob);
      models.insert(users.begin(), users.end());
    }
    std::erase_if(inventory.models, [&](const Model& one) { return !models.contains(one.name); });
    return inventory;
  };
}

// Whether a walk of `top` sees the plain files of `directory`.
bool walk_reaches(const Path& top, const Path& directory) {
  const auto inner = StorePath::within(top, directory);
  return inner && !files::is_hidden(*inner);
}

class DirectorySearch {
 public:
  DirectorySearch(const Path& top, const std::string& kind, LocationsBelow& locations,
                  const StopCondition& stop)
      : top_(top), kind_(kind), locations_(locations), stop_(stop) {}

  std::vector<Store> run() && {
    for (visit(top_); !symlinks_.empty(); symlinks_.pop_front()) {
      follow(symlinks_.front());
    }
    if (std::ranges::all_of(stores_, &Store::is_optional)) {
      stores_.insert(stores_.begin(), nothing_at(top_, kind_));
    }
    std::ranges::move(absent_, std::back_inserter(stores_));
    add_search(stores_.front(), search_for_the_rest());
    return std::move(stores_);
  }

 private:
  void visit(const Path& directory) {
    if (kind_ == generic::kKind) {
      walk_unknown(directory, {});
      return;
    }
    std::vector<Recognised> found = recognise(directory, kind_, stop_);
    if (const auto around =
            found.empty() ? store_meant_by(directory, kind_, stop_) : std::nullopt) {
      stores_.push_back(part_of(*around, directory));
      return;
    }
    const bool is_store = !found.empty() && found.front().root == directory;
    if (!is_store && directory == top_) {
      usual_ = found;
    }
    const std::vector<Location> locations = locations_.in(directory);
    add_stores_in(locations, found, stop_);
    look_for_hidden_locations(directory, locations, found, is_store);
    if (is_store) {
      add_known(found);
    } else if (usual_.empty() && kind_.empty()) {
      walk_unknown(directory, found);
    } else {
      walk_for_stores(directory, found);
    }
    for (const Recognised& store : found) {
      if (store.kind->is_unmarked) {
        walk_plain_store(store);
      }
    }
    for (const Location& location : locations) {
      if (location.kind == files::kKind && platform::is_directory(location.path)) {
        walk_plain_store({location.path, kind_named(files::kKind)});
      }
    }
  }

  void add_known(const std::vector<Recognised>& stores) {
    for (const Recognised& store : stores) {
      plan_.searched_apart.insert(store.root.string());
    }
    for (const Recognised& store : stores) {
      if (!known_.insert(store.root.string()).second) {
        continue;
      }
      if (Store known = known_store(store, roots_within(store.root)); store.kind->is_unmarked) {
        add_plain(std::move(known));
      } else {
        stores_.push_back(std::move(known));
      }
    }
  }

  [[nodiscard]] std::set<std::string> roots_within(const Path& root) const {
    std::set<std::string> roots;
    for (auto other = plan_.searched_apart.upper_bound(root.string());
         other != plan_.searched_apart.end() && other->starts_with(root.string()); ++other) {
      roots.insert(*other);
    }
    return roots;
  }

  // A usual location that cannot be read, or is on a disk that is not mounted, must not pass.
  void look_for_hidden_locations(const Path& directory, const std::vector<Location>& locations,
                                 const std::vector<Recognised>& found, bool is_in_store) {
    for (const Location& location : locations) {
      const bool has_store = std::ranges::any_of(found, [&](const Recognised& store) {
        return StorePath::within(location.path, store.root).has_value();
      });
      const auto obstacle = has_store ? std::nullopt : obstacle_at(location, stop_);
      if (!obstacle) {
        continue;
      }
      if (is_in_store || obstacle->what == SkippedPath::What::absent_location) {
        seen_.push_back(*obstacle);
      } else if (const Path path = platform::obstacle_on(obstacle->path);
                 obstacle->what == SkippedPath::What::symlink ||
                 (StorePath::within(directory, path) && !walk_reaches(directory, path))) {
        add_absent(path);
      }
    }
  }

  void add_absent(const Path& path) {
    plan_.searched_apart.insert(path.string());
    if (path != top_) {
      absent_.emplace_back(nothing_at(path, kind_)).is_optional = true;
    }
  }

  void walk_unknown(const Path& directory, const std::vector<Recognised>& in_locations) {
    generic::LeftOut left_out{in_locations, directory == top_};
    Inventory walked = read_unknown_directory(directory, kind_, left_out, stop_);
    note_listed(walked, left_out);
    if (!walked.kind.empty()) {
      add_plain(unknown_directory_store(directory, kind_, std::move(walked), in_locations));
    }
    take(directory, left_out, true);
  }

  void walk_for_stores(const Path& directory, std::vector<Recognised> found) {
    generic::LeftOut left_out{found, directory == top_};
    generic::find_left_out(directory, left_out, stop_);
    add_known(found);
    take(directory, left_out, false);
    searched_.push_back(directory);
    if (kind_.empty()) {
      found.insert(found.end(), usual_.begin(), usual_.end());
      Store beside = files::store_beside(directory, std::move(found));
      if (left_out.has_symlinks_beside_models()) {
        note_listed(beside.read(stop_), left_out);
      }
      add_plain(std::move(beside));
      return;
    }
    for (const StorePath& path : left_out.unreadable) {
      add_absent(path.under(directory));
    }
  }

  // Its reader follows no symlink, and enters no other store.
  void walk_plain_store(const Recognised& store) {
    if (plain_stores_.insert(store.root.string()).second) {
      generic::LeftOut left_out{.expects_models = true};
      generic::find_left_out(store.root, left_out, stop_);
      if (left_out.has_symlinks_beside_models()) {
        note_listed(store.read(stop_), left_out);
      }
      take(store.root, left_out, false);
    }
  }

  void add_plain(Store store) {
    if (store.root != top_) {
      // One symlink may lead to a directory above that of an earlier one.
      std::erase_if(stores_, [&](const Store& other) {
        return linked_plain_.contains(other.root.string()) &&
               walk_reaches(store.real_root, other.real_root);
      });
      linked_plain_.insert(store.root.string());
      if (std::ranges::any_of(listed_, [&](const std::string& path) {
            return StorePath::within(store.real_root, path).has_value();
          })) {
        leave_out_listed(store, listed_);
      }
    }
    stores_.push_back(std::move(store));
  }

  // What a checksum list names behind a symlink is reported with that list, and only there.
  void note_listed(const Inventory& inventory, generic::LeftOut& left_out) {
    std::erase_if(left_out.unmounted_symlinks, [&](const StorePath& symlink) {
      return std::ranges::count(inventory.blobs, symlink, &Blob::path) > 0 ||
             std::ranges::any_of(inventory.findings, [&](const Finding& finding) {
               return finding.kind == FindingKind::no_store && finding.path == symlink.text();
             });
    });
    for (const Blob& blob : inventory.blobs) {
      if (std::ranges::any_of(left_out.symlinks_beside_models, [&](const StorePath& symlink) {
            return blob.path.within(symlink).has_value();
          })) {
        const Path directory = platform::resolved_path(inventory.path_to(blob.path.parent()));
        listed_.insert((directory / blob.path.name()).string());
      }
    }
  }

  void take(const Path& directory, generic::LeftOut& left_out, bool reports_other_symlinks) {
    walked_.push_back(platform::resolved_path(directory));
    std::erase_if(left_out.stores, [&](const Recognised& store) {
      const bool is_wanted = kind_.empty() || kind_ == generic::kKind || store.kind->name == kind_;
      if (!is_wanted) {
        seen_.push_back({SkippedPath::What::store, store.root, store.kind->name});
      }
      return !is_wanted;
    });
    std::ranges::stable_sort(left_out.stores, {},
                             [](const auto& one) { return one.root.native(); });
    add_known(left_out.stores);
    std::ranges::sort(left_out.symlinks);
    std::ranges::sort(left_out.symlinks_beside_models);
    for (const StorePath& symlink : left_out.symlinks) {
      symlinks_.push_back({symlink.under(directory),
                           std::ranges::binary_search(left_out.symlinks_beside_models, symlink),
                           reports_other_symlinks});
    }
    for (const StorePath& symlink : left_out.unmounted_symlinks) {
      add_absent(symlink.under(directory));
    }
  }

  struct Symlink {
    Path path;
    bool is_beside_models = false;
    bool needs_notice = false;  // No later search comes by it.
  };

  // A symlink may lead anywhere, even to "/", so it is followed only with a reason.
  void follow(const Symlink& symlink) {
    stop_if_overdue(stop_);
    const Path real = platform::resolved_path(symlink.path);
    if (std::ranges::any_of(walked_, [&](const Path& top) { return walk_reaches(top, real); })) {
      return;
    }
    const bool leads_up = StorePath::within(real, platform::resolved_path(top_)).has_value();
    const bool is_walked = std::ranges::any_of(
        walked_, [&](const Path& top) { return StorePath::within(top, real).has_value(); });
    if (kind_ != generic::kKind && !leads_up &&
        (symlink.is_beside_models || (!is_walked && leads_to_store(symlink.path)))) {
      plan_.searched_apart.insert(symlink.path.string());
      visit(symlink.path);
    } else if (symlink.needs_notice && !is_walked) {
      unfollowed_.push_back(symlink.path);
    }
  }

  [[nodiscard]] bool leads_to_store(const Path& symlink) const {
    return std::ranges::any_of(roots_within(symlink),
                               [&](const std::string& root) {
                                 return known_.contains(root) && StorePath::within(symlink, root);
                               }) ||
           !recognise(symlink, kind_, stop_).empty();
  }

  // What is skipped only gets a notice, so that can wait until the stores are checked.
  Search search_for_the_rest() {
    return [seen = std::move(seen_), searched = std::move(searched_), plan = std::move(plan_),
            symlinks = std::move(unfollowed_)](const StopCondition& stop) {
      SkippedPaths all = seen;
      for (const Path& directory : searched) {
        std::ranges::move(search_below({directory}, plan, stop), std::back_inserter(all));
      }
      for (const Path& symlink : symlinks) {
        std::ranges::move(search_behind_symlink(symlink, stop), std::back_inserter(all));
      }
      return all;
    };
  }

  const Path& top_;
  const std::string& kind_;
  LocationsBelow& locations_;
  const StopCondition& stop_;

  std::vector<Store> stores_;
  std::vector<Store> absent_;
  // Those that the top holds under their usual names. The user then named it for these, so its
  // other files need no digest, and are not guessed to be a store.
  std::vector<Recognised> usual_;
  std::deque<Symlink> symlinks_;
  std::vector<Path> walked_;  // Real paths.
  // Roots, as they are spelled.
  std::set<std::string> known_;
  std::set<std::string> plain_stores_;
  std::set<std::string> linked_plain_;
  std::set<std::string> listed_;  // Real paths of the files that lists name through symlinks.

  SkippedPaths seen_;
  SearchPlan plan_;
  std::vector<Path> searched_;
  std::vector<Path> unfollowed_;
};

}  // namespace

std::vector<Store> stores_in_directory(const Path& directory, const std::string& kind,
                                       LocationsBelow& locations, const StopCondition& stop) {
  return DirectorySearch(directory, kind, locations, stop).run();
}

std::vector<Store> Locator::find_nearest(const Path& path, const StopCondition& stop) {
  const Path directory = platform::absolute_path(path);
  std::vector<Store> stores;
  if (kind_ == generic::kKind || !platform::is_directory(directory)) {
    return stores;
  }
  std::vector<Recognised> found = recognise(directory, kind_, stop);
  add_stores_in(locations_.in(directory), found, stop);
  for (const Recognised& store : found) {
    stores.emplace_back(known_store(store)).find_skipped = nullptr;
  }
  return stores;
}

}  // namespace blobcheck::stores
