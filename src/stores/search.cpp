#include "stores/search.h"

#include <algorithm>
#include <deque>

#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/files/checksum_list.h"
#include "stores/files/files.h"
#include "stores/generic.h"
#include "stores/model_files.h"

namespace blobcheck::stores {
namespace {

using What = SkippedPath::What;

enum class Ownership : std::uint8_t { foreign, leads_to_own, own };

// The store that a search is in, or else the directory at which it began.
class SearchRoot {
 public:
  explicit SearchRoot(const Recognised& store) : root_(store.root) {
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

void add_stores(const std::vector<Recognised>& stores, SkippedPaths& skipped) {
  for (const Recognised& store : stores) {
    skipped.push_back({What::store, store.root, store.kind->name});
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
        reports_model_files_(top.kind != nullptr && !top.kind->is_unmarked),
        plan_(plan),
        stop_(stop) {
    waiting_.push_back({&roots_.emplace_back(top), {}});
  }

  SkippedPaths run() && {
    try {
      start_at_strays();
      for (std::size_t visited = 0; !waiting_.empty(); ++visited, waiting_.pop_front()) {
        if (visited == plan_.most_directories) {
          throw Stopped();
        }
        visit(waiting_.front());
      }
    } catch (const Stopped&) {
      skipped_.push_back({What::unfinished_search, top_});
    }
    return std::move(skipped_);
  }

 private:
  struct Visit {
    const SearchRoot* around;
    StorePath directory;
  };

  void stop_if_late() const {
    if (stop_.is_overdue() || StopCondition::Clock::now() > end_) {
      throw Stopped();
    }
  }

  // Strays elsewhere lie on the search's way in any case.
  void start_at_strays() {
    const SearchRoot& top = roots_.front();
    // A reader may go some way into another store before it meets the first stray.
    for (const StorePath& directory : plan_.directories_of_strays) {
      stop_if_late();
      if (top.lies_in_own_directory(directory)) {
        if (const auto store = store_at(top.path_to(directory), stop_)) {
          add_stores({*store}, skipped_);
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
      // The store's reader reports its own unreadable directories.
      if (error.kind() != ErrorKind::absent && !here.directory.is_top() &&
          here.around->ownership_of(here.directory) == Ownership::foreign) {
        skipped_.push_back({What::unreadable_directory, path});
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
      add_stores({*store}, skipped_);
      here = {&roots_.emplace_back(*store), {}};
    }
    const std::string name = path.filename().string();
    bool has_digest_names = false;
    for (const platform::Entry& entry : entries) {
      if (entry.type == FileType::directory || entry.type == FileType::symlink) {
        consider({here.around, here.directory / entry.name}, entry.type);
      }
      if (entry.name == files::kListName && is_foreign_in_top_store(here)) {
        skipped_.push_back({What::store, path, std::string(files::kKind)});
      }
      if (is_model_file_in_top_store(here, entry)) {
        skipped_.push_back({What::model_file, path / entry.name});
      }
      has_digest_names = has_digest_names || (entry.type != FileType::directory &&
                                              generic::digest_in_name(name, entry.name));
    }
    if (has_digest_names) {
      skipped_.push_back({What::digest_named_files,
                          here.around->path_to(top_of_digest_named_files(here.directory))});
    }
  }

  [[nodiscard]] bool is_foreign_in_top_store(const Visit& here) const {
    return reports_model_files_ && here.around == &roots_.front() && !here.directory.is_top() &&
           !files::is_hidden(here.directory);
  }

  // Outside a store, and in a directory of plain files, the run itself has looked at such a file.
  [[nodiscard]] bool is_model_file_in_top_store(const Visit& here,
                                                const platform::Entry& entry) const {
    return reports_model_files_ && here.around == &roots_.front() &&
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
      consider_symlink(next.around->path_to(next.directory));
    }
  }

  void consider_symlink(const Path& symlink) {
    stop_if_late();
    if (!plan_.searched_apart.contains(symlink.string()) && platform::is_directory(symlink) &&
        !StorePath::within(platform::resolved_path(top_), platform::resolved_path(symlink))) {
      std::ranges::move(search_behind_symlink(symlink, stop_), std::back_inserter(skipped_));
    }
  }

  const Path& top_;
  const bool reports_model_files_;
  const SearchPlan& plan_;
  const StopCondition& stop_;
  const StopCondition::Clock::time_point end_ = StopCondition::Clock::now() + plan_.most_time;
  std::deque<SearchRoot> roots_;
  std::deque<Visit> waiting_;
  SkippedPaths skipped_;
};

}  // namespace

SkippedPaths search_below(const Recognised& top, const SearchPlan& plan,
                          const StopCondition& stop) {
  return SkippedPathSearch(top, plan, stop).run();
}

SkippedPaths search_behind_symlink(const Path& symlink, const StopCondition& stop) {
  SkippedPaths skipped;
  add_stores(recognise(symlink, {}, stop), skipped);
  if (skipped.empty() || skipped.front().path != symlink) {
    skipped.push_back({What::symlink, symlink});
  }
  return skipped;
}

SkippedPaths search_around(const Path& root, const StopCondition& stop) {
  constexpr std::size_t kMostNeighbours = 200;
  Builder above(root.has_relative_path() ? root.parent_path() : root, stop);
  SkippedPaths skipped;
  add_stores(recognise(above.root(), {}, stop), skipped);
  std::size_t neighbours = 0;
  for (const platform::Entry& entry : above.list({})) {
    if (above.is_directory({}, entry) && ++neighbours <= kMostNeighbours) {
      add_stores(recognise(above.root() / entry.name, {}, stop), skipped);
    }
  }
  return skipped;
}

SkippedPaths search_location(const Location& location, const StopCondition& stop) {
  stop_if_overdue(stop);
  SkippedPaths skipped;
  if (platform::is_directory(location.path)) {
    add_stores(recognise(platform::absolute_path(location.path), location.kind, stop), skipped);
  }
  if (auto obstacle = skipped.empty() ? obstacle_at(location, stop) : std::nullopt;
      obstacle && (obstacle->what != What::unreadable_directory || !location.variable.empty() ||
                   platform::is_directory(location.path))) {
    skipped.push_back(std::move(*obstacle));
  }
  return skipped;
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

bool may_exist(const Path& path) {
  try {
    return platform::info_of(path).has_value();
  } catch (const platform::Error&) {
    return true;
  }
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

std::optional<SkippedPath> obstacle_at(const Location& location, const StopCondition& stop) {
  const bool has_fault = fault_at(location.path, stop).has_value();
  if (const auto symlink = has_fault ? std::nullopt : dangling_symlink_on(location.path)) {
    return SkippedPath{What::symlink, platform::absolute_path(*symlink)};
  }
  if (has_fault || platform::is_closed(location.path)) {
    return SkippedPath{What::unreadable_directory, platform::absolute_path(location.path)};
  }
  const Path& named = location.named_parent.empty() ? location.path : location.named_parent;
  if (!location.variable.empty() && !platform::info_if_known(named)) {
    return SkippedPath{.what = What::absent_location,
                       .path = platform::absolute_path(named),
                       .variable = location.variable};
  }
  return std::nullopt;
}

}  // namespace blobcheck::stores
