#include "stores/skipped_paths.h"

#include <algorithm>
#include <set>

#include "domain/failure.h"
#include "domain/messages/models.h"
#include "domain/messages/stores.h"
#include "platform/paths.h"
#include "stores/search.h"
#include "stores/usual_places.h"

namespace blobcheck::stores {
namespace {

Message message_about(const SkippedPath& seen, const StopCondition& stop) {
  using about_stores::PassedOver;
  using Cause = about_stores::UnfinishedSearch::Cause;
  const auto passed_over = [&](PassedOver::What what, std::optional<Path> target = {}) {
    return PassedOver{what, seen.path, seen.kind, std::move(target), seen.checking_all_would_help};
  };
  switch (seen.what) {
    case SkippedPath::What::store:
      return passed_over(PassedOver::What::store);
    case SkippedPath::What::digest_named_files:
      return passed_over(PassedOver::What::digest_named_files);
    case SkippedPath::What::model_file:
      return about_models::FilePassedOver{seen.path, false};
    case SkippedPath::What::symlink:
      return passed_over(PassedOver::What::link, platform::link_target(seen.path));
    case SkippedPath::What::closed_directory:
      return passed_over(PassedOver::What::closed_directory);
    case SkippedPath::What::absent_place:
      return about_stores::PlaceIsAbsent{seen.path, seen.variable};
    case SkippedPath::What::unfinished_search:
      return about_stores::UnfinishedSearch{
          stop.is_overdue() ? Cause::run_ended : Cause::too_many_directories, seen.path};
  }
  return {};
}

// As reports spell a path. A ".." leads up from where a link ends.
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
Sightings look_near_empty_store(const CheckedStore& empty, const StopCondition& stop) {
  Sightings seen;
  try {
    std::vector<Place> places = every_usual_place();
    for (const StoreKind& known : known_kinds()) {
      for (const Path& path :
           known.places_in_use ? known.places_in_use(stop) : std::vector<Path>()) {
        places.push_back({.path = path, .kind = known.name});
      }
    }
    for (const Place& place : places) {
      std::ranges::move(look_in_place(place, stop), std::back_inserter(seen));
    }
    std::ranges::move(search_around(empty.store.root, stop), std::back_inserter(seen));
  } catch (const Stopped&) {
    seen.push_back({SkippedPath::What::unfinished_search, empty.store.root});
  }
  std::erase_if(seen, [&](const SkippedPath& sighting) {
    return sighting.what == SkippedPath::What::absent_place ||
           (!sighting.kind.empty() && sighting.kind != empty.kind);
  });
  return seen;
}

// Turns sightings into notices, unless the run covers them or has named them.
class NoticeWriter {
 public:
  NoticeWriter(const std::vector<CheckedStore>& checked, const StopCondition& stop) : stop_(stop) {
    for (const CheckedStore& one : checked) {
      covered_.insert(one.store.real_root.string());
      if (!one.kind.empty()) {
        behind_links_.searched_apart.insert(one.store.root.string());
      }
    }
  }

  void write(const Sightings& sightings, const Path& root, std::vector<Finding>& notices) {
    for (const SkippedPath& seen : sightings) {
      const Path real = platform::resolved_path(seen.path);
      if (is_covered(seen, real) || !named_.emplace(seen.what, real.string()).second) {
        continue;
      }
      if (seen.what == SkippedPath::What::symlink && leads_to_checked_store(seen.path)) {
        write(search_below({seen.path}, behind_links_, stop_), root, notices);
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
      case SkippedPath::What::absent_place:
        return covered_.contains(real.string());
      case SkippedPath::What::symlink:
        // One that leads nowhere resolves to itself.
        return platform::is_directory(real)
                   ? is_or_lies_in(real,
                                   [&](const std::string& top) { return covered_.contains(top); })
                   : covered_.contains(real.string());
      case SkippedPath::What::digest_named_files:
        return is_or_lies_in(real, [&](const std::string& top) {
          return named_.contains({seen.what, top});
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

  // Such a link was followed, so only what else lies behind it was passed over.
  [[nodiscard]] bool leads_to_checked_store(const Path& link) const {
    return std::ranges::any_of(behind_links_.searched_apart, [&](const std::string& root) {
      return root.starts_with(link.string()) && StorePath::within(link, root);
    });
  }

  const StopCondition& stop_;
  std::set<std::string> covered_;
  std::set<std::pair<SkippedPath::What, std::string>> named_;
  SearchPlan behind_links_;
};

}  // namespace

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
      writer.write(look_near_empty_store(checked[i], stop), checked[i].store.root, notices[i]);
    }
  }
  return notices;
}

Finding unfinished_search_notice(const Path& root) {
  using about_stores::UnfinishedSearch;
  return {.kind = FindingKind::not_checked,
          .path = StorePath().shown(),
          .message = UnfinishedSearch{UnfinishedSearch::Cause::run_ended, root}};
}

}  // namespace blobcheck::stores
