#include <algorithm>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "domain/failure.h"
#include "platform/paths.h"
#include "stores/locate.h"
#include "stores/search.h"

namespace blobcheck::stores {
namespace {

// What the search around a store needs to know of its inventory.
struct Outline {
  std::unordered_set<StorePath> directories_with_blobs;  // At any depth.
  std::unordered_set<StorePath> model_files;
  std::vector<StorePath> strays;
};

std::shared_ptr<const Outline> outline_of(const Inventory& inventory) {
  auto outline = std::make_shared<Outline>();
  for (const UndigestedFile& file : inventory.undigested) {
    outline->model_files.insert(file.path);
  }
  std::optional<std::string_view> last_way;  // Most blobs lie beside the one before.
  for (const Blob& blob : inventory.blobs) {
    if (blob.format && blob.format != ModelFormat::any) {
      outline->model_files.insert(blob.path);
    }
    const std::string_view text = blob.path.text();
    const std::string_view way = text.substr(0, text.rfind('/') + 1);
    if (way == std::exchange(last_way, way)) {
      continue;
    }
    for (StorePath directory = blob.path.parent();
         outline->directories_with_blobs.insert(directory).second;) {
      directory = directory.parent();
    }
  }
  for (const Finding& finding : inventory.findings) {
    // A symlink that leads out of the store has a remark, and was followed.
    if (finding.kind == FindingKind::stray && !finding.has_action(Action::Kind::remark)) {
      outline->strays.push_back(StorePath::parse_or_top(finding.path));
    }
  }
  return outline;
}

class KnownStore {
 public:
  KnownStore(Recognised store, std::set<std::string> searched_apart)
      : store_(std::move(store)), searched_apart_(std::move(searched_apart)) {}

  Inventory read(const ReadContext& reading) {
    Inventory inventory = store_.read(reading);
    if (reading.is_wanted || !reading.only.empty()) {
      return inventory;  // An outline must be of the whole store.
    }
    auto outline = outline_of(inventory);
    const std::lock_guard lock(mutex_);
    last_outline_ = std::move(outline);
    return inventory;
  }

  SkippedPaths find_skipped(const StopCondition& stop) {
    SkippedPaths seen = search_below(store_, plan_search(), stop);
    try {
      drop_own_blobs(seen, stop);
    } catch (const Stopped&) {
      std::erase_if(seen, may_be_own_files);
      seen.push_back({SkippedPath::What::unfinished_search, store_.root});
    }
    return seen;
  }

 private:
  static bool may_be_own_files(const SkippedPath& one) {
    return one.what == SkippedPath::What::digest_named_files ||
           one.what == SkippedPath::What::model_file;
  }

  // Null before the first reading.
  std::shared_ptr<const Outline> last_outline() {
    const std::lock_guard lock(mutex_);
    return last_outline_;
  }

  SearchPlan plan_search() {
    SearchPlan plan{.searched_apart = searched_apart_};
    if (const auto outline = last_outline()) {
      plan.strays = outline->strays;
      for (const StorePath& stray : outline->strays) {
        for (StorePath directory = stray.parent();
             !outline->directories_with_blobs.contains(directory) &&
             plan.directories_of_strays.insert(directory).second;) {
          directory = directory.parent();
        }
      }
    }
    return plan;
  }

  // A download's directory has such files among those that its records name.
  void drop_own_blobs(SkippedPaths& seen, const StopCondition& stop) {
    if (!last_outline() && std::any_of(seen.begin(), seen.end(), may_be_own_files)) {
      read(stop);
    }
    std::erase_if(seen, [&](const SkippedPath& one) {
      const StorePath path = StorePath::within(store_.root, one.path).value_or(StorePath());
      return may_be_own_files(one) && !path.is_top() &&
             (last_outline()->directories_with_blobs.contains(path) ||
              last_outline()->model_files.contains(path));
    });
  }

  const Recognised store_;
  const std::set<std::string> searched_apart_;
  std::mutex mutex_;
  std::shared_ptr<const Outline> last_outline_;
};

}  // namespace

Store known_store(const Recognised& store, std::set<std::string> searched_apart) {
  const auto known = std::make_shared<KnownStore>(store, std::move(searched_apart));
  ApplicationRules rules = store.kind->rules;
  if (store.kind->proxy_variables) {
    rules.proxy_variables = store.kind->proxy_variables();
  }
  Store result{
      .root = store.root,
      .real_root = platform::resolved_path(store.root),
      .read = [known](const ReadContext& reading) { return known->read(reading); },
      .rules = std::move(rules),
      .find_skipped = [known](const StopCondition& stop) { return known->find_skipped(stop); }};
  if (store.kind->part_at) {
    result.part_at = std::bind_front(store.kind->part_at, store.root);
  }
  return result;
}

}  // namespace blobcheck::stores
