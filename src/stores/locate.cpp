#include "stores/locate.h"

#include <algorithm>
#include <utility>

#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/files/checksum_list.h"
#include "stores/files/files.h"
#include "stores/files/given_digests.h"

namespace blobcheck::stores {
namespace {

using StoresByName = std::map<std::string, Store>;

// For the model files that the store has a digest for, and the files of one model's directory.
StoresByName stores_of_own_files(const Recognised& around, const Path& directory,
                                 const std::set<std::string>& names, const StopCondition& stop) {
  StoresByName stores;
  const auto inner = StorePath::within(around.root, platform::resolved_path(directory));
  if (!inner) {
    return stores;
  }
  const bool is_in_model = around.kind->model_at && around.kind->model_at(*inner);
  std::optional<std::set<StorePath>> blobs;
  const auto has_digest = [&](const std::string& name) {
    if (!blobs) {
      blobs.emplace();
      for (const Blob& blob : around.read(stop).blobs) {
        blobs->insert(blob.path);
      }
    }
    return blobs->contains(*inner / name);
  };
  Store store = part_of(around, directory);
  for (const std::string& name : names) {
    stop_if_overdue(stop);
    if (is_plain_name(name) && ((is_in_model && platform::link_target(directory / name)) ||
                                ((is_in_model || format_promised_by(name)) && has_digest(name)))) {
      for (NamedPart& part : store.parts) {
        part.path = directory / name;
      }
      stores.emplace(name, store);
      store.find_skipped = nullptr;  // One search serves them all.
    }
  }
  return stores;
}

// A file that means no store is left out.
StoresByName stores_of_files(const Path& directory, std::set<std::string> names,
                             const std::string& kind, const StopCondition& stop) {
  StoresByName stores;
  if (const auto around =
          kind == generic::kKind ? std::nullopt : store_meant_by(directory, kind, stop)) {
    stores = stores_of_own_files(*around, directory, names, stop);
  }
  std::erase_if(names, [&](const std::string& name) { return stores.contains(name); });
  if (!names.empty() && (kind.empty() || kind == files::kKind)) {
    stores.merge(files::stores_of_files(directory, names, stop));
    // Any text may quote a checksum, so a file that has a digest is a list only by its name.
    for (const std::string& name : names) {
      stop_if_overdue(stop);
      if (is_plain_name(name) &&
          (files::is_checksum_list(name) ||
           (!stores.contains(name) && files::begins_as_list(directory / name)))) {
        stores.insert_or_assign(name, files::store_of_list(directory / name));
      }
    }
  }
  return stores;
}

}  // namespace

Store nothing_at(const Path& path, const std::string& kind) {
  return {path, platform::resolved_path(path),
          [=](const ReadContext& reading) { return no_store_at(path, kind, reading.stop); }};
}

Store store_of_file(const Path& path, const Digest& digest) {
  const Path file = platform::absolute_path(path);
  if (platform::is_regular_file(file) && is_plain_name(file.filename().string())) {
    return files::store_with_digest(file, digest);
  }
  Store store = nothing_at(file, {});
  if (platform::info_if_known(file)) {
    store.read = [file](const ReadContext& reading) {
      Builder builder(file, reading.stop);
      builder.note(FindingKind::no_store, {},
                   fmt::format("{} is not a regular file, and --digest is for one", file));
      return std::move(builder).finish(false);
    };
  }
  return store;
}

std::optional<Recognised> store_meant_by(const Path& directory, const std::string& kind,
                                         const StopCondition& stop) {
  // Naming another kind must not lift the rules of the store that is really there.
  const auto around = store_around(directory, stop);
  const auto store = around ? around : unmarked_store_at(directory, kind, stop);
  return store && (kind.empty() || kind == store->kind->name) ? store : std::nullopt;
}

Store part_of(const Recognised& around, const Path& directory) {
  Store store = known_store(around);
  const auto inner = StorePath::within(around.root, platform::resolved_path(directory));
  if (auto model = inner && around.kind->model_at ? around.kind->model_at(*inner) : std::nullopt) {
    store.parts = {{directory, std::move(*model)}};
    store.find_skipped = nullptr;
  }
  return store;
}

Locator::Locator(const std::string& kind, const std::vector<Path>& paths)
    : kind_(kind), locations_(kind) {
  for (const Path& path : paths) {
    paths_by_directory_[path.parent_path().string()].emplace(path.filename().string(), path);
  }
}

std::vector<Store> Locator::find(const Path& path, const StopCondition& stop) {
  stop_if_overdue(stop);
  const Path absolute = platform::absolute_path(path);
  if (!platform::is_directory(absolute)) {
    if (auto store = find_file(path, absolute, stop)) {
      return {std::move(*store)};
    }
    // After a passing fault, a directory would be said to hold no store.
    if (!platform::is_directory(absolute)) {
      return {nothing_at(absolute, kind_)};
    }
  }
  return stores_in_directory(absolute, kind_, locations_, stop);
}

std::optional<Store> Locator::take_known(const Path& path) {
  const std::lock_guard lock(mutex_);
  auto known = known_.extract(path.string());
  return known ? std::optional(std::move(known.mapped())) : std::nullopt;
}

// `file` is `path`, made absolute.
std::optional<Store> Locator::find_file(const Path& path, const Path& file,
                                        const StopCondition& stop) {
  const Path directory = file.parent_path();
  const std::string name = file.filename().string();
  const bool is_absent = !platform::link_target(file) && !platform::info_if_known(file);
  // A list may say that it should be there.
  if (is_absent && (!format_promised_by(name) || !platform::is_directory(directory))) {
    return std::nullopt;
  }
  const PathsByName others = take_files_beside(path, file, stop);
  std::set<std::string> names{name};
  for (const auto& other : others) {
    names.insert(other.first);
  }
  StoresByName stores = stores_of_files(directory, std::move(names), kind_, stop);
  for (const auto& [other_name, other_path] : others) {
    auto found = stores.extract(other_name);
    Store store = found ? std::move(found.mapped()) : nothing_at(directory / other_name, kind_);
    const std::lock_guard lock(mutex_);
    known_.emplace(other_path.string(), std::move(store));
  }
  return stores.empty() ? std::nullopt : std::optional(std::move(stores.at(name)));
}

// It goes by the listing, so as not to touch a directory there, which may be a mount that hangs.
Locator::PathsByName Locator::take_files_beside(const Path& path, const Path& file,
                                                const StopCondition& stop) {
  PathsByName named;
  if (const std::lock_guard lock(mutex_); path.filename() == file.filename()) {
    named.swap(paths_by_directory_[path.parent_path().string()]);
  }
  named.erase(file.filename().string());
  PathsByName files;
  if (!named.empty()) {
    Builder scratch(file.parent_path(), stop);
    for (const platform::Entry& entry : scratch.list({})) {
      if (named.contains(entry.name) && !scratch.is_directory({}, entry)) {
        files.insert(named.extract(entry.name));
      }
    }
  }
  return files;
}

std::vector<Store> stores_at_location(const Location& location, bool all,
                                      const StopCondition& stop) {
  stop_if_overdue(stop);
  const Path path = platform::absolute_path(location.path);
  LocationsBelow locations(location.kind);
  std::vector<Store> stores;
  for (const Recognised& store : recognise(path, location.kind, stop)) {
    if (stores.empty() || all || !location.is_exclusive) {
      stores.push_back(known_store(store));
    }
  }
  // Plain files may lie behind symlinks.
  if (location.kind == files::kKind && platform::is_directory(path)) {
    std::vector<Store> covered = stores_in_directory(path, location.kind, locations, stop);
    const bool holds_nothing = stores.empty() && covered.front().root == path;
    stores.assign(covered.begin() + (holds_nothing ? 1 : 0), covered.end());
  }
  if (!stores.empty()) {
    return stores;
  }
  const auto obstacle = obstacle_at(location, stop);
  if (obstacle && obstacle->what == SkippedPath::What::absent_location) {
    return {nothing_at(obstacle->path, location.kind)};
  }
  if (obstacle) {
    return {nothing_at(path, location.kind)};
  }
  return location.is_exclusive ? Locator(location.kind).find(path, stop) : stores;
}

void add_search(Store& store, Search search) {
  store.find_skipped = [root = store.root, first = std::move(search),
                        rest = std::move(store.find_skipped)](const StopCondition& stop) {
    SkippedPaths seen;
    try {
      seen = first(stop);
    } catch (const Stopped&) {
      return SkippedPaths{{SkippedPath::What::unfinished_search, root}};
    }
    if (rest) {
      std::ranges::move(rest(stop), std::back_inserter(seen));
    }
    return seen;
  };
}

}  // namespace blobcheck::stores
