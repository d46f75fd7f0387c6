#include "stores/search.h"

#include <algorithm>
#include <deque>

#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/files/checksum_list.h"
#include "stores/files/files.h"
#include "stores/generic/generic.h"
#include "stores/model_files.h"

namespace blobcheck::stores {
namespace {

using What = SkippedPath::What;

enum class Ownership : std::uint8_t { foreign, leads_to_own, own };

// The store that a search is in, or else the directory at which it began.
class Surroundings {
 public:
  explicit Surroundings(const Recognised& store) : root_(store.root) {
    if (store.kind != nullptr) {
      for (const auto* const directories :
           {&store.kind->own_directories, &store.kind->lookalikes}) {
        std::ranges::transform(*directories, std::back_inserter(own_directories_),
                               &StorePath::names);
      }
    }
  }

  [[nodiscard]] Path path_to(const StorePath& path) const { return path.under(root_); }

  // Whether the reader of the store goes through this directory.
  [[nodiscard]] Ownership ownership_of(const StorePath& directory) const {
    Ownership most = Ownership::foreign;
    const auto names = directory.names();
    for (const auto& own : own_directories_) {
      if (names.size() <= own.size() &&
          std::equal(names.begin(), names.end(), own.begin(), name_matches)) {
        most =
            std::max(most, names.size() == own.size() ? Ownership::own : Ownership::leads_to_own);
      }
    }
    return most;
  }

  [[nodiscard]] bool lies_in_own_directory(const StorePath& path) const {
    return !path.is_top() &&
           (ownership_of(path.parent()) == Ownership::own || lies_in_own_directory(path.parent()));
  }

 private:
  Path root_;
  std::vector<std::vector<std::string_view>> own_directories_;
};

// Leaves off the directories that only spread files out.
StorePath top_of_digest_named_files(StorePath directory) {
  while (directory.name().size() == 2 || directory.name() == "sha256") {
    directory = directory.parent();
  }
  return directory;
}

void add_stores(const std::vector<Recognised>& stores, Sightings& sightings) {
  for (const Recognised& store : stores) {
    sightings.push_back({What::store, store.root, store.kind->name});
  }
}

bool may_show_a_store(const std::string& name) {
  return std::ranges::any_of(known_kinds(), [&](const StoreKind& kind) {
    return std::ranges::any_of(kind.signs,
                               [&](const std::string& sign) { return name_matches(name, sign); }) ||
           std::ranges::any_of(kind.usual_names,
                               [&](const StorePath& path) { return path.names().front() == name; });
  });
}

class SkippedPathSearch {
 public:
  SkippedPathSearch(const Recognised& top, const SearchPlan& plan, const StopCondition& stop)
      : top_(top.root),
        names_model_files_(top.kind != nullptr && !top.kind->is_unmarked),
        plan_(plan),
        stop_(stop) {
    waiting_.push_back({&surroundings_.emplace_back(top), {}});
  }

  Sightings run() && {
    try {
      start_at_strays();
      for (std::size_t visited = 0; !waiting_.empty(); ++visited, waiting_.pop_front()) {
        if (visited == plan_.most_directories) {
          throw Stopped();
        }
        visit(waiting_.front());
      }
    } catch (const Stopped&) {
      sightings_.push_back({What::unfinished_search, top_});
    }
    return std::move(sightings_);
  }

 private:
  struct Visit {
    const Surroundings* around;
    StorePath directory;
  };

  void stop_if_late() const {
    if (stop_.is_overdue() || StopCondition::Clock::now() > end_) {
      throw Stopped();
    }
  }

  // Strays elsewhere lie on the search's way in any case.
  void start_at_strays() {
    const Surroundings& top = surroundings_.front();
    // A reader may go some way into another store before it meets the first stray.
    for (const StorePath& directory : plan_.directories_of_strays) {
      stop_if_late();
      if (top.lies_in_own_directory(directory)) {
        if (const auto store = store_at(top.path_to(directory), stop_)) {
          add_stores({*store}, sightings_);
        }
      }
    }
    for (const StorePath& stray : plan_.strays) {
      stop_if_late();
      if (const Path path = top.path_to(stray);
          top.lies_in_own_directory(stray) && platform::is_directory(path)) {
        consider({&top, stray},
                 platform::link_target(path) ? FileType::symlink : FileType::directory);
      }
    }
  }

  std::vector<platform::Entry> list(const Visit& here, const Path& path) {
    try {
      auto entries = platform::Directory::open(path).list();
      std::erase_if(entries, [](const auto& entry) { return !is_plain_name(entry.name); });
      return entries;
    } catch (const platform::Error& error) {
      // The store's reader tells of its own closed directories.
      if (error.kind() != ErrorKind::absent && !here.directory.is_top() &&
          here.around->ownership_of(here.directory) == Ownership::foreign) {
        sightings_.push_back({What::closed_directory, path});
      }
      return {};
    }
  }

  // A store's own directories are no sign of another, or the blobs of every repo would be listed
  // again.
  [[nodiscard]] std::optional<Recognised> other_store_at(
      const Visit& here, const Path& path, const std::vector<platform::Entry>& entries) const {
    const auto is_own = [&](const platform::Entry& entry) {
      return here.around->ownership_of(here.directory / entry.name) == Ownership::own;
    };
    if (here.directory.is_top() || std::ranges::all_of(entries, is_own)) {
      return std::nullopt;
    }
    return store_at(path, stop_, &entries);
  }

  void visit(Visit here) {
    stop_if_late();
    const Path path = here.around->path_to(here.directory);
    if (!here.directory.is_top() && plan_.searched_apart.contains(path.string())) {
      return;
    }
    const std::vector<platform::Entry> entries = list(here, path);
    if (const auto store = other_store_at(here, path, entries)) {
      add_stores({*store}, sightings_);
      here = {&surroundings_.emplace_back(*store), {}};
    }
    const std::string name = path.filename().string();
    bool has_digest_names = false;
    for (const platform::Entry& entry : entries) {
      if (entry.type == FileType::directory || entry.type == FileType::symlink) {
        consider({here.around, here.directory / entry.name}, entry.type);
      }
      if (entry.name == files::kListName && is_foreign_in_top_store(here)) {
        sightings_.push_back({What::store, path, std::string(files::kKind)});
      }
      if (is_model_file_in_top_store(here, entry)) {
        sightings_.push_back({What::model_file, path / entry.name});
      }
      has_digest_names = has_digest_names || (entry.type != FileType::directory &&
                                              generic::digest_in_name(name, entry.name));
    }
    if (has_digest_names) {
      sightings_.push_back({What::digest_named_files,
                            here.around->path_to(top_of_digest_named_files(here.directory))});
    }
  }

  [[nodiscard]] bool is_foreign_in_top_store(const Visit& here) const {
    return names_model_files_ && here.around == &surroundings_.front() &&
           !here.directory.is_top() && !files::is_hidden(here.directory);
  }

  // Outside a store, and in a directory of plain files, the run itself has looked at such a file.
  [[nodiscard]] bool is_model_file_in_top_store(const Visit& here,
                                                const platform::Entry& entry) const {
    return names_model_files_ && here.around == &surroundings_.front() &&
           entry.type != FileType::directory && format_promised_by(entry.name) &&
           !files::is_hidden(here.directory) &&
           is_model_file(Builder(here.around->path_to({}), stop_), here.directory / entry.name);
  }

  void consider(Visit next, FileType type) {
    const Ownership ownership = next.around->ownership_of(next.directory);
    const std::string name = next.directory.name();
    if (ownership == Ownership::own || name == kOwnDirectory || files::is_file_systems_own(name)) {
      return;
    }
    if (type == FileType::directory) {
      waiting_.push_back(std::move(next));
    } else if (ownership == Ownership::foreign) {
      consider_link(next.around->path_to(next.directory));
    }
  }

  void consider_link(const Path& link) {
    stop_if_late();
    if (!plan_.searched_apart.contains(link.string()) && platform::is_directory(link) &&
        !StorePath::within(platform::resolved_path(top_), platform::resolved_path(link))) {
      std::ranges::move(look_through_link(link, stop_), std::back_inserter(sightings_));
    }
  }

  const Path& top_;
  const bool names_model_files_;
  const SearchPlan& plan_;
  const StopCondition& stop_;
  const StopCondition::Clock::time_point end_ = StopCondition::Clock::now() + plan_.most_time;
  std::deque<Surroundings> surroundings_;
  std::deque<Visit> waiting_;
  Sightings sightings_;
};

}  // namespace

Sightings search_below(const Recognised& top, const SearchPlan& plan, const StopCondition& stop) {
  return SkippedPathSearch(top, plan, stop).run();
}

Sightings look_through_link(const Path& link, const StopCondition& stop) {
  Sightings sightings;
  add_stores(recognise(link, {}, stop), sightings);
  if (sightings.empty() || sightings.front().path != link) {
    sightings.push_back({What::symlink, link});
  }
  return sightings;
}

Sightings search_around(const Path& root, const StopCondition& stop) {
  constexpr std::size_t kMostNeighbours = 200;
  Builder above(root.has_relative_path() ? root.parent_path() : root, stop);
  Sightings sightings;
  add_stores(recognise(above.root(), {}, stop), sightings);
  std::size_t neighbours = 0;
  for (const platform::Entry& entry : above.list({})) {
    if (above.is_directory({}, entry) && ++neighbours <= kMostNeighbours) {
      add_stores(recognise(above.root() / entry.name, {}, stop), sightings);
    }
  }
  return sightings;
}

Sightings look_in_place(const Place& place, const StopCondition& stop) {
  stop_if_overdue(stop);
  Sightings sightings;
  if (platform::is_directory(place.path)) {
    add_stores(recognise(platform::absolute_path(place.path), place.kind, stop), sightings);
  }
  if (auto obstacle = sightings.empty() ? what_hides(place, stop) : std::nullopt;
      obstacle && (obstacle->what != What::closed_directory || !place.variable.empty() ||
                   platform::is_directory(place.path))) {
    sightings.push_back(std::move(*obstacle));
  }
  return sightings;
}

std::optional<std::pair<StorePath, platform::Error>> fault_at(const Path& directory,
                                                              const StopCondition& stop) {
  stop_if_overdue(stop);
  StorePath part;
  try {
    const auto info = platform::info_of(directory);
    if (!info || info->type != FileType::directory) {
      return std::nullopt;
    }
    for (const platform::Entry& entry : platform::Directory::open(directory).list()) {
      if (is_plain_name(entry.name) && may_show_a_store(entry.name)) {
        stop_if_overdue(stop);
        part = StorePath(entry.name);
        if (const auto inner = platform::info_of(part.under(directory));
            inner && inner->type == FileType::directory) {
          (void)platform::Directory::open(part.under(directory));
        }
      }
    }
  } catch (const platform::Error& error) {
    if (error.kind() != ErrorKind::absent) {
      return std::pair(part, error);
    }
  }
  return std::nullopt;
}

std::optional<Path> dangling_symlink_on(const Path& path) {
  for (Path part = path; part.has_relative_path() && !platform::info_if_known(part);
       part = part.parent_path()) {
    if (platform::link_target(part)) {
      return part;
    }
  }
  return std::nullopt;
}

std::optional<SkippedPath> what_hides(const Place& place, const StopCondition& stop) {
  const bool has_fault = fault_at(place.path, stop).has_value();
  if (const auto link = has_fault ? std::nullopt : dangling_symlink_on(place.path)) {
    return SkippedPath{What::symlink, platform::absolute_path(*link)};
  }
  if (has_fault || platform::is_closed(place.path)) {
    return SkippedPath{What::closed_directory, platform::absolute_path(place.path)};
  }
  const Path& named = place.named_parent.empty() ? place.path : place.named_parent;
  if (!place.variable.empty() && !platform::info_if_known(named)) {
    return SkippedPath{.what = What::absent_place,
                       .path = platform::absolute_path(named),
                       .variable = place.variable};
  }
  return std::nullopt;
}

}  // namespace blobcheck::stores
