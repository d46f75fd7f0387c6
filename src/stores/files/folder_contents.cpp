#include "stores/files/folder_contents.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "stores/files/checksum_list.h"
#include "stores/search.h"
#include "stores/sets/sets.h"
#include "stores/sets/weight_index.h"

namespace blobcheck::stores::files {
namespace {

bool matters_to_a_check(const std::string& name) {
  return format_promised_by(name) || is_checksum_list(name) || model_indexed_by(name) ||
         is_partial_download(name);
}

// Such a store lies in a hidden folder, which a walk does not enter.
void add_stores_with_pointers(const Builder& builder, const StorePath& folder,
                              const platform::Entry& entry, FolderContents& contents) {
  for (const StoreKind& kind : known_kinds()) {
    if (kind.leaves_pointers && kind.usual_names.front().text() == entry.name) {
      if (const Path root = builder.path_to(folder / entry.name);
          kind.is_root(root, builder.stop())) {
        contents.add_store(builder, {root, &kind});
      }
    }
  }
}

}  // namespace

bool is_file_systems_own(std::string_view folder_name) {
  const std::string name = lower_case(folder_name);
  return name == "lost+found" || name == "$recycle.bin" || name == "system volume information";
}

bool is_hidden(const StorePath& path) {
  const std::string_view text = path.text();
  return text.starts_with('.') || text.find("/.") != std::string_view::npos ||
         is_file_systems_own(text.substr(0, text.find('/')));
}

void FolderContents::add_listing(const Builder& builder, const StorePath& folder,
                                 const std::vector<platform::Entry>& entries) {
  if (is_hidden(folder) || lies_in_store(folder)) {
    return;
  }
  for (const platform::Entry& entry : entries) {
    const bool is_wanted =
        !entry.name.starts_with('.') && (keeps_every_file || matters_to_a_check(entry.name));
    if (entry.type == FileType::link && entry.name.find('.') == std::string::npos &&
        !platform::info_if_known(builder.path_to(folder / entry.name))) {
      dead_links.push_back(folder / entry.name);
    }
    if (!is_wanted || entry.type == FileType::folder) {
      continue;
    }
    // A link that cannot be followed may be a model file's, and its check will say why not.
    if (entry.type == FileType::link && platform::is_folder(builder.path_to(folder / entry.name))) {
      links_to_folders.push_back(folder / entry.name);
    } else {
      files.emplace(folder / entry.name, entry.type);
    }
  }
}

void FolderContents::add_store(const Builder& builder, const Recognised& store) {
  const auto root = StorePath::within(builder.root(), store.root);
  if (root && stores.insert(*root).second && store.kind->leaves_pointers) {
    folders_with_pointers.push_back(root->parent());
  }
}

bool FolderContents::lies_in_store(const StorePath& path) const {
  return !stores.empty() && !path.is_top() &&
         (stores.contains(path) || lies_in_store(path.parent()));
}

bool FolderContents::may_be_lfs_pointer(const StorePath& path) const {
  return std::ranges::any_of(folders_with_pointers, [&](const StorePath& folder) {
    return path.within(folder).has_value();
  });
}

void walk_plain_folders(Builder& builder, Reach reach, FolderContents& contents) {
  const SearchPlan limits;
  const auto end = StopCondition::Clock::now() + limits.most_time;
  Builder unheard(builder.root(), builder.stop());
  std::deque<StorePath> waiting{StorePath()};
  for (std::size_t visited = 0; !waiting.empty(); ++visited, waiting.pop_front()) {
    if (reach == Reach::within_limits &&
        (visited == limits.most_folders || StopCondition::Clock::now() > end)) {
      contents.is_cut_short = true;
      return;
    }
    const StorePath& folder = waiting.front();
    const auto entries = (reach == Reach::everywhere ? builder : unheard).list(folder);
    if (const auto store = folder.is_top()
                               ? std::nullopt
                               : store_at(builder.path_to(folder), builder.stop(), &entries)) {
      contents.add_store(builder, *store);
      continue;
    }
    contents.add_listing(builder, folder, entries);
    for (const platform::Entry& entry : entries) {
      if (entry.type != FileType::folder || reach == Reach::this_folder) {
        continue;
      }
      if (StorePath next = folder / entry.name; is_hidden(next)) {
        add_stores_with_pointers(builder, folder, entry, contents);
      } else if (!contents.lies_in_store(next)) {
        waiting.push_back(std::move(next));
      }
    }
  }
}

}  // namespace blobcheck::stores::files
