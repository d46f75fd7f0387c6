#include "stores/skipped_paths.h"

#include <algorithm>
#include <set>

#include "base/shell.h"
#include "domain/failure.h"
#include "platform/paths.h"
#include "stores/model_files.h"
#include "stores/search.h"
#include "stores/usual_locations.h"

namespace blobcheck::stores {
namespace {

std::string unfinished_search_message(const Path& top, bool has_run_ended) {
  if (has_run_ended) {
    return fmt::format(
        "the run ended before {} was searched for other stores; check any that you know of by "
        "their paths",
        top);
  }
  return fmt::format(
      "{} has too many directories to search them all for other stores; check any that you know of "
      "by their paths",
      top);
}

// As reports spell a path. A ".." leads up from where a symlink ends.
std::string seen_from(const Path& root, const Path& path) {
  Path way_up;
  for (Path above = root; !above.empty(); above = platform::resolved_path(above).parent_path()) {
    if (const auto way_down = StorePath::within(above, path)) {
      return way_up.empty() ? way_down->shown() : way_down->under(way_up).generic_string();
    }
    way_up /= "..";
  }
  return path.generic_string();
}

// The models that the user has in mind are then probably somewhere else.
SkippedPaths search_near_empty_store(const CheckedStore& empty, const StopCondition& stop) {
  SkippedPaths seen;
  try {
    std::vector<Location> locations = every_usual_location();
    for (const StoreKind& known : known_kinds()) {
      for (const Path& path :
           known.locations_in_use ? known.locations_in_use(stop) : std::vector<Path>()) {
        locations.push_back({.path = path, .kind = known.name});
      }
    }
    for (const Location& location : locations) {
      std::ranges::move(search_location(location, stop), std::back_inserter(seen));
    }
    std::ranges::move(search_around(empty.store.root, stop), std::back_inserter(seen));
  } catch (const Stopped&) {
    seen.push_back({SkippedPath::What::unfinished_search, empty.store.root});
  }
  std::erase_if(seen, [&](const SkippedPath& one) {
    return one.what == SkippedPath::What::absent_location ||
           (!one.kind.empty() && one.kind != empty.kind);
  });
  return seen;
}

// Turns skipped paths into notices, unless the run covers them or has reported them.
class NoticeWriter {
 public:
  NoticeWriter(const std::vector<CheckedStore>& checked, const StopCondition& stop) : stop_(stop) {
    for (const CheckedStore& one : checked) {
      covered_.insert(one.store.real_root.string());
      if (!one.kind.empty()) {
        behind_symlinks_.searched_apart.insert(one.store.root.string());
      }
    }
  }

  void write(const SkippedPaths& skipped, const Path& root, std::vector<Finding>& notices) {
    for (const SkippedPath& seen : skipped) {
      const Path real = platform::resolved_path(seen.path);
      if (is_covered(seen, real) || !reported_.emplace(seen.what, real.string()).second) {
        continue;
      }
      if (seen.what == SkippedPath::What::symlink && leads_to_checked_store(seen.path)) {
        write(search_below({seen.path}, behind_symlinks_, stop_), root, notices);
      } else {
        notices.push_back({.kind = FindingKind::not_checked,
                           .path = seen_from(root, seen.path),
                           .message = message_about(seen, stop_),
                           .role = seen.what == SkippedPath::What::store ? "store" : ""});
      }
    }
  }

 private:
  [[nodiscard]] bool is_covered(const SkippedPath& seen, const Path& real) const {
    switch (seen.what) {
      case SkippedPath::What::store:
      case SkippedPath::What::absent_location:
        return covered_.contains(real.string());
      case SkippedPath::What::symlink:
        // A dangling one resolves to itself.
        return platform::is_directory(real)
                   ? is_or_lies_in(real,
                                   [&](const std::string& top) { return covered_.contains(top); })
                   : covered_.contains(real.string());
      case SkippedPath::What::digest_named_files:
        return is_or_lies_in(real, [&](const std::string& top) {
          return reported_.contains({seen.what, top});
        });
      default:
        return false;
    }
  }

  template <typename Test>
  static bool is_or_lies_in(const Path& path, const Test& is_top) {
    return path.has_relative_path() &&
           (is_top(path.string()) || is_or_lies_in(path.parent_path(), is_top));
  }

  // Such a symlink was followed, so only what else lies behind it was skipped.
  [[nodiscard]] bool leads_to_checked_store(const Path& symlink) const {
    return std::ranges::any_of(behind_symlinks_.searched_apart, [&](const std::string& root) {
      return root.starts_with(symlink.string()) && StorePath::within(symlink, root);
    });
  }

  const StopCondition& stop_;
  std::set<std::string> covered_;
  std::set<std::pair<SkippedPath::What, std::string>> reported_;
  SearchPlan behind_symlinks_;
};

}  // namespace

std::string message_about(const SkippedPath& skipped, const StopCondition& stop) {
  const Path& path = skipped.path;
  const std::string command = shell_line({"blobcheck", path.string()});
  const std::string run = skipped.checking_all_would_help ? "add --all, or run" : "run";
  switch (skipped.what) {
    case SkippedPath::What::store:
      return fmt::format("the {} store {} was not checked: {} {}", skipped.kind, path, run,
                         command);
    case SkippedPath::What::digest_named_files:
      return fmt::format("the digest-named files in {} were not checked: {} {}", path, run,
                         command);
    case SkippedPath::What::model_file:
      return unverified_model_file(path);
    case SkippedPath::What::symlink:
      return fmt::format("the symlink {}, to {}, was not followed: {} {}", path,
                         platform::link_target(path).value_or("a directory"), run, command);
    case SkippedPath::What::unreadable_directory:
      return fmt::format("{} may hold a store, but this user cannot read it: {} {} {}", path, run,
                         kIsWindows ? "as an administrator:" : "sudo", command);
    case SkippedPath::What::absent_location:
      return fmt::format(
          "{} points to {}, which does not exist: if its drive is not mounted, mount it and run {}",
          skipped.variable, path, command);
    case SkippedPath::What::unfinished_search:
      break;
  }
  return unfinished_search_message(path, stop.is_overdue());
}

std::vector<std::vector<Finding>> skipped_path_notices(const std::vector<CheckedStore>& checked,
                                                       const StopCondition& stop) {
  NoticeWriter writer(checked, stop);
  std::vector<std::vector<Finding>> notices(checked.size());
  for (std::size_t i = 0; i < checked.size(); ++i) {
    if (const Store& store = checked[i].store; store.find_skipped) {
      writer.write(store.find_skipped(stop), store.root, notices[i]);
    }
  }
  for (std::size_t i = 0; i < checked.size(); ++i) {
    if (checked[i].is_empty) {
      writer.write(search_near_empty_store(checked[i], stop), checked[i].store.root, notices[i]);
    }
  }
  return notices;
}

Finding unfinished_search_notice(const Path& root) {
  return {.kind = FindingKind::not_checked,
          .path = StorePath().shown(),
          .message = unfinished_search_message(root, true)};
}

}  // namespace blobcheck::stores
