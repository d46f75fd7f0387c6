#include "stores/files/directory_contents.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/text.h"
#include "stores/files/checksum_list.h"
#include "stores/files/sidecars/sidecars.h"
#include "stores/files/training_runs.h"
#include "stores/generic.h"
#include "stores/model_files.h"
#include "stores/search.h"
#include "stores/sets.h"

namespace blobcheck::stores::files {
namespace {

bool matters_to_a_check(const std::string& name) {
  return format_promised_by(name) || is_checksum_list(name) || sidecars::is_sidecar(name) ||
         may_define_set(name) || is_partial_download(name);
}

// Directories have dots too, as "sd1.5", "flux.dev" and "models.old" do. In doubt it is one, since
// an unplugged disk must not pass for clean.
bool could_name_a_directory(const std::string& name) {
  constexpr std::array<std::string_view, 22> kFileExtensions{
      "csv",  "html", "ini", "jinja", "jpeg", "jpg", "json", "lock", "log",  "md",   "model",
      "onnx", "pdf",  "png", "py",    "sh",   "so",  "toml", "txt",  "webp", "yaml", "yml"};
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos) {
    return true;
  }
  return !name.starts_with('.') && !matters_to_a_check(name) &&
         name.find(".so.") == std::string::npos &&
         std::ranges::count(kFileExtensions, lower_case(name.substr(dot + 1))) == 0;
}

// ModelScope keeps "Qwen2.5" as "Qwen2___5", and leaves this behind when that is deleted or moved.
bool is_modelscope_alias(const Path& symlink) {
  const std::string name = symlink.filename().string();
  std::string kept_as;
  for (const char letter : name) {
    kept_as += letter == '.' ? std::string("___") : std::string(1, letter);
  }
  const auto target = platform::link_target(symlink);
  return kept_as != name && target && target->filename() == kept_as;
}

void add_companions(const Builder& builder, const StorePath& directory,
                    const std::vector<platform::Entry>& entries, DirectoryContents& contents) {
  std::vector<std::string_view> names;
  for (const platform::Entry& entry : entries) {
    if (entry.type != FileType::directory && is_named_as_companion(entry.name) &&
        !sidecars::is_sidecar(entry.name)) {
      names.emplace_back(entry.name);
    }
  }
  if (std::ranges::count(names, kPipelineIndex) > 0) {
    contents.pipelines.insert(directory);
  }
  const auto is_weights = [&](const platform::Entry& entry) {
    return format_promised_by(entry.name) && contents.files.contains(directory / entry.name) &&
           is_model_file(builder, directory / entry.name);
  };
  if (names.empty() ||
      !(contents.pipelines.contains(directory) || contents.pipelines.contains(directory.parent()) ||
        std::ranges::any_of(entries, is_weights))) {
    return;
  }
  // So many are a data set, and each would have to be opened.
  constexpr std::size_t kMostJsonFiles = 1000;
  for (const std::string_view name : names) {
    if (names.size() <= kMostJsonFiles || !name.ends_with(".json") ||
        name.ends_with("config.json") || name == "tokenizer.json") {
      contents.companions.insert(directory / name);
    }
  }
}

// Such a store lies in a hidden directory, which a walk does not enter.
void add_stores_with_pointers(const Builder& builder, const StorePath& directory,
                              const platform::Entry& entry, DirectoryContents& contents) {
  for (const StoreKind& kind : known_kinds()) {
    if (kind.leaves_pointers && kind.usual_names.front().text() == entry.name) {
      if (const Path root = builder.path_to(directory / entry.name);
          kind.is_root(root, builder.stop())) {
        contents.add_store(builder, {root, &kind});
      }
    }
  }
}

}  // namespace

bool is_file_systems_own(std::string_view directory_name) {
  const std::string name = lower_case(directory_name);
  return name == "lost+found" || name == "$recycle.bin" || name == "system volume information";
}

bool is_hidden(const StorePath& path) {
  const std::string_view text = path.text();
  return text.starts_with('.') || text.find("/.") != std::string_view::npos ||
         std::ranges::any_of(path.names(), is_file_systems_own);
}

void DirectoryContents::add_listing(const Builder& builder, const StorePath& directory,
                                    const std::vector<platform::Entry>& entries) {
  if (is_hidden(directory) || lies_in_store(directory)) {
    return;
  }
  for (const platform::Entry& entry : entries) {
    const bool is_wanted =
        !entry.name.starts_with('.') && (keeps_every_file || matters_to_a_check(entry.name));
    if (entry.type == FileType::symlink && could_name_a_directory(entry.name) &&
        !platform::info_if_known(builder.path_to(directory / entry.name)) &&
        !is_modelscope_alias(builder.path_to(directory / entry.name))) {
      dangling_symlinks.push_back(directory / entry.name);
    }
    if (is_sign_of_training(entry.name)) {
      training_directories.insert(directory);
    }
    if (!is_wanted || entry.type == FileType::directory) {
      continue;
    }
    // A symlink that cannot be followed may be a model file's, and its check will say why not.
    if (entry.type == FileType::symlink &&
        platform::is_directory(builder.path_to(directory / entry.name))) {
      symlinks_to_directories.push_back(directory / entry.name);
    } else {
      files.emplace(directory / entry.name, entry.type);
      if (!directories_with_models.contains(directory) && format_promised_by(entry.name) &&
          is_model_file(builder, directory / entry.name)) {
        add_model_at(directory / entry.name);
      }
    }
  }
  add_companions(builder, directory, entries, *this);
}

void DirectoryContents::add_store(const Builder& builder, const Recognised& store) {
  const auto root = StorePath::within(builder.root(), store.root);
  if (root && stores.insert(*root).second && store.kind->leaves_pointers) {
    directories_with_pointers.push_back(root->parent());
  }
  if (root && !is_hidden(*root)) {
    add_model_at(*root);
  }
}

void DirectoryContents::add_model_at(const StorePath& path) {
  for (StorePath directory = path.parent(); directories_with_models.insert(directory).second;) {
    directory = directory.parent();
  }
}

bool DirectoryContents::is_beside_models(const StorePath& path) const {
  return !is_hidden(path) && directories_with_models.contains(path.parent());
}

std::vector<StorePath> DirectoryContents::take_unmounted_symlinks() {
  std::vector<StorePath> unmounted;
  std::erase_if(dangling_symlinks, [&](const StorePath& symlink) {
    if (!is_beside_models(symlink) ||
        generic::digest_in_name(symlink.parent().name(), symlink.name())) {
      return false;
    }
    unmounted.push_back(symlink);
    return true;
  });
  return unmounted;
}

bool DirectoryContents::lies_in_store(const StorePath& path) const {
  return !stores.empty() && !path.is_top() &&
         (stores.contains(path) || lies_in_store(path.parent()));
}

bool DirectoryContents::may_be_lfs_pointer(const StorePath& path) const {
  return std::ranges::any_of(directories_with_pointers, [&](const StorePath& directory) {
    return path.within(directory).has_value();
  });
}

void walk_plain_directories(Builder& builder, Reach reach, DirectoryContents& contents) {
  const SearchPlan limits;
  const auto end = StopCondition::Clock::now() + limits.most_time;
  Builder scratch(builder.root(), builder.stop());
  std::deque<StorePath> waiting{StorePath()};
  for (std::size_t visited = 0; !waiting.empty(); ++visited, waiting.pop_front()) {
    if (reach == Reach::within_limits &&
        (visited == limits.most_directories || StopCondition::Clock::now() > end)) {
      return;
    }
    const StorePath& directory = waiting.front();
    const auto entries = (reach == Reach::everywhere ? builder : scratch).list(directory);
    if (const auto store = directory.is_top()
                               ? std::nullopt
                               : store_at(builder.path_to(directory), builder.stop(), &entries)) {
      contents.add_store(builder, *store);
      continue;
    }
    contents.add_listing(builder, directory, entries);
    for (const platform::Entry& entry : entries) {
      if (entry.type != FileType::directory || reach == Reach::this_directory) {
        continue;
      }
      if (StorePath next = directory / entry.name; is_hidden(next)) {
        add_stores_with_pointers(builder, directory, entry, contents);
      } else if (!contents.lies_in_store(next)) {
        waiting.push_back(std::move(next));
      }
    }
  }
}

}  // namespace blobcheck::stores::files
