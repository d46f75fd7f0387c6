#include "stores/search.h"

#include <algorithm>
#include <deque>

#include "platform/paths.h"
#include "base/text.h"
#include "stores/builder.h"
#include "stores/generic/generic.h"

namespace blobcheck::stores {
namespace {

using What = Sighting::What;

enum class Ownership : std::uint8_t { foreign, leads_to_own, own };

// Whether the reader of the store goes through this folder below its root.
Ownership ownership_of(const std::string& folder, const Recognised& store) {
  Ownership most = Ownership::foreign;
  if (store.kind == nullptr) {
    return most;
  }
  const std::string inner = platform::path_below(store.root, folder).value_or("");
  const auto parts = split(inner, '/');
  for (const auto* patterns : {&store.kind->own_folders, &store.kind->lookalikes}) {
    for (const std::string& pattern : *patterns) {
      const auto wanted = split(pattern, '/');
      if (parts.size() <= wanted.size() &&
          std::equal(parts.begin(), parts.end(), wanted.begin(), name_matches)) {
        most = std::max(most,
                        parts.size() == wanted.size() ? Ownership::own : Ownership::leads_to_own);
      }
    }
  }
  return most;
}

// Leaves off the folders that only spread files out.
std::string top_of_digest_named_files(std::string folder, const std::string& limit) {
  while (folder != limit && (base_name(folder).size() == 2 || base_name(folder) == "sha256")) {
    folder = parent_of(folder);
  }
  return folder;
}

void add_stores(const std::vector<Recognised>& stores, std::vector<Sighting>& sightings) {
  for (const Recognised& store : stores) {
    sightings.push_back({What::store, store.root, store.kind->name});
  }
}

class FolderSearch {
 public:
  explicit FolderSearch(const Recognised& top) : top_(top), waiting_{{top.root, top}} {}

  std::vector<Sighting> run(const SearchLimits& limits) && {
    const auto end = std::chrono::steady_clock::now() + limits.time;
    for (std::size_t visited = 0; !waiting_.empty(); ++visited, waiting_.pop_front()) {
      if (visited == limits.folders || std::chrono::steady_clock::now() > end) {
        sightings_.push_back({What::unfinished_search, top_.root});
        break;
      }
      visit(waiting_.front());
    }
    return std::move(sightings_);
  }

 private:
  struct Visit {
    std::string folder;
    Recognised around;
  };

  void visit(const Visit& here) {
    std::vector<platform::Entry> entries;
    try {
      entries = platform::Folder::open(here.folder).list();
    } catch (const platform::Error& error) {
      // The store's reader tells of its own closed folders.
      if (error.code() != ENOENT && here.folder != here.around.root &&
          ownership_of(here.folder, here.around) == Ownership::foreign) {
        sightings_.push_back({What::closed_folder, here.folder});
      }
    }
    Recognised around = here.around;
    if (auto store = here.folder == top_.root ? std::nullopt : store_at(here.folder, &entries)) {
      add_stores({*store}, sightings_);
      around = std::move(*store);
    }
    bool has_digest_names = false;
    for (const platform::Entry& entry : entries) {
      const std::string path = join_path(here.folder, entry.name);
      if (entry.type == platform::FileType::folder || entry.type == platform::FileType::link) {
        consider(path, entry, around);
      }
      has_digest_names |= entry.type != platform::FileType::folder && generic::digest_in_path(path);
    }
    if (has_digest_names) {
      sightings_.push_back(
          {What::digest_named_files, top_of_digest_named_files(here.folder, around.root)});
    }
  }

  void consider(const std::string& path, const platform::Entry& entry, const Recognised& around) {
    const Ownership ownership = ownership_of(path, around);
    if (ownership == Ownership::own || entry.name == kOwnFolder || entry.name == "lost+found") {
      return;
    }
    if (entry.type == platform::FileType::folder) {
      waiting_.push_back({path, around});
    } else if (ownership == Ownership::foreign && platform::is_folder(path) &&
               !platform::path_below(resolved_top_, platform::resolved_path(path) + '/')) {
      const std::vector<Sighting> behind = look_through_link(path);
      sightings_.insert(sightings_.end(), behind.begin(), behind.end());
    }
  }

  const Recognised& top_;
  const std::string resolved_top_ = platform::resolved_path(top_.root);
  std::deque<Visit> waiting_;
  std::vector<Sighting> sightings_;
};

}  // namespace

std::vector<Sighting> search_below(const Recognised& top, const SearchLimits& limits) {
  return FolderSearch(top).run(limits);
}

std::vector<Sighting> look_through_link(const std::string& link) {
  std::vector<Sighting> sightings;
  add_stores(recognise(link, {}), sightings);
  if (sightings.empty() || sightings.front().path != link) {
    sightings.push_back({What::link, link});
  }
  return sightings;
}

std::vector<Sighting> search_around(const std::string& root) {
  constexpr std::size_t kMostNeighbours = 200;
  Builder above(parent_of(root), {});
  std::vector<Sighting> sightings;
  add_stores(recognise(above.path_to(""), {}), sightings);
  std::size_t neighbours = 0;
  for (const platform::Entry& entry : above.list("")) {
    if (above.is_folder("", entry) && ++neighbours <= kMostNeighbours) {
      add_stores(recognise(above.path_to(entry.name), {}), sightings);
    }
  }
  return sightings;
}

std::vector<Sighting> look_in_place(const std::string& place, const std::string& kind) {
  std::vector<Sighting> sightings;
  if (platform::is_folder(place)) {
    add_stores(recognise(place, kind), sightings);
    if (sightings.empty() && platform::obstacle_on(place + '/') == place) {
      sightings.push_back({What::closed_folder, place});
    }
  } else if (platform::link_target(place)) {
    sightings.push_back({What::link, place});
  }
  return sightings;
}

}  // namespace blobcheck::stores
