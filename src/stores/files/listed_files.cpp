#include "stores/files/listed_files.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "stores/metadata.h"
#include "stores/search.h"

namespace blobcheck::stores::files {
namespace {

// Without the blanks of a list that was typed, and with Windows' backslashes turned.
std::string tidied(const std::string& name) {
  std::string tidy(trimmed(name));
  std::ranges::replace(tidy, '\\', '/');
  return tidy;
}

// Nothing if it leads out of `directory`.
std::optional<StorePath> path_in(const Path& directory, const std::string& name) {
  if (!name.starts_with('/') && !Path(name).is_absolute()) {
    return path_below(name);
  }
  const auto inner = StorePath::within(directory, name);
  return inner && !inner->is_top() ? inner : std::nullopt;
}

// The name as it stands if that file exists, and else the tidied name.
std::optional<StorePath> file_named(const Path& directory, const std::string& name) {
  const auto exact = path_in(directory, name);
  const std::string tidy = tidied(name);
  const bool stands = tidy == name || (exact && !platform::is_absent(exact->under(directory)));
  return stands ? exact : path_in(directory, tidy);
}

bool names_a_model(const ListLine& line) {
  return format_promised_by(line.name.substr(line.name.rfind('/') + 1)).has_value();
}

// Whether a line for this name may be a fault of its list, or may mean a file of another name.
bool is_unusual(std::string_view name) {
  const auto is_not_ascii = [](unsigned char byte) { return byte >= 0x80; };
  constexpr std::string_view kOddEnds = "/\\ \t";
  return name.empty() || name == "-" || name.ends_with('.') ||
         kOddEnds.find(name.front()) != std::string_view::npos ||
         kOddEnds.find(name.back()) != std::string_view::npos ||
         name.find("..") != std::string_view::npos ||
         (kIsWindows && name.find(':') != std::string_view::npos) ||
         (std::ranges::any_of(name, is_not_ascii) && valid_utf8(name) != name);
}

class ListReader {
 public:
  ListReader(Builder& builder, const DirectoryContents& contents, const Purpose& purpose)
      : builder_(builder), contents_(contents), purpose_(purpose) {}

  ListedFiles read() && {
    std::vector<StorePath> lists;
    for (const auto& [path, type] : contents_.files) {
      if (is_checksum_list(path.name())) {
        lists.push_back(path);
      }
    }
    const auto nearness = [](const StorePath& list) {
      return std::pair(list.names().size(), list.name() != kListName);
    };
    std::ranges::stable_sort(lists, std::greater(), nearness);
    for (const StorePath& list : lists) {
      read_list(list);
    }
    const Path root = platform::resolved_path(builder_.root());
    for (Path directory = root; directory.has_relative_path();) {
      directory = directory.parent_path();
      read_list_above(directory, StorePath::within(directory, root).value_or(StorePath()));
    }
    take_guesses();
    leave_out_unmounted_files();
    return std::move(listed_);
  }

 private:
  // For the lines of a list in `directory`. To resolve a line takes a system call, so those that
  // cannot matter are dropped by their text alone.
  [[nodiscard]] NameFilter lines_to_keep(const Path& directory) const {
    if (!purpose_.is_relevant) {
      return nullptr;
    }
    return [&is_relevant = purpose_.is_relevant,
            prefix = directory.generic_string() + '/'](std::string_view name) {
      name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
      const std::string_view last = name.substr(name.rfind('/') + 1);
      const std::string_view last_on_windows = last.substr(last.rfind('\\') + 1);
      return is_unusual(name) || is_relevant(last) ||
             (last_on_windows.size() < last.size() && is_relevant(last_on_windows));
    };
  }

  // NAME, for NAME.sha256.
  [[nodiscard]] static std::optional<StorePath> file_beside(const StorePath& list) {
    const std::string name = list.name();
    const std::string stem =
        name == kListName ? "" : name.substr(0, name.size() - kSidecarEnding.size());
    return is_plain_name(stem) ? std::optional(list.parent() / stem) : std::nullopt;
  }

  // ComfyUI's extensions leave the model's own ending out of NAME.
  [[nodiscard]] bool lacks_ending(const StorePath& file) const {
    return !format_promised_by(file.name()) && !platform::is_regular_file(builder_.path_to(file)) &&
           (file.name().find('.') == std::string::npos || !models_called(file).empty());
  }

  [[nodiscard]] std::vector<StorePath> models_called(const StorePath& stem) const {
    std::vector<StorePath> models;
    for (const char* const ending : {".safetensors", ".gguf", ".ckpt", ".pt", ".pth", ".bin"}) {
      if (StorePath path = stem.parent() / (stem.name() + ending); contents_.files.contains(path)) {
        models.push_back(std::move(path));
      }
    }
    return models;
  }

  // They were not deleted, so they are not missing, and `seal --update` must keep their lines.
  void leave_out_unmounted_files() {
    std::set<StorePath> symlinks;
    std::erase_if(listed_.files, [&](const auto& file) {
      const auto symlink = file.second.is_absent
                               ? dangling_symlink_on(builder_.path_to(file.first.parent()))
                               : std::nullopt;
      if (symlink) {
        symlinks.insert(StorePath::within(builder_.root(), *symlink).value_or(StorePath()));
      }
      return symlink.has_value();
    });
    for (const StorePath& symlink : symlinks) {
      builder_.note(FindingKind::no_store, symlink,
                    "a checksum list names files behind this symlink, whose target does "
                    "not exist; mount its disk, or remove the symlink if they are gone");
    }
  }

  // A guess must not contradict a list that names its file.
  void take_guesses() {
    for (const auto& [list, digest] : guesses_) {
      const std::vector<StorePath> models = models_called(file_beside(list).value());
      if (models.size() == 1) {
        listed_.files.try_emplace(models.front(), ListedFile{digest, list});
      } else {
        builder_.note(
            FindingKind::not_checked, list,
            fmt::format("{} was not used, because its name matches no model file, or more than one",
                        builder_.path_to(list)));
      }
    }
  }

  // Nothing for a bad line, which becomes a fault of `parsed`.
  std::optional<StorePath> file_meant_by(const StorePath& list, ChecksumList& parsed,
                                         const ListLine& line) const {
    const std::string& name = line.name;
    if (name.empty() || name == "-") {
      if (!file_beside(list)) {
        parsed.add_fault(line.number, "has a digest but no file name");
      }
      return file_beside(list);
    }
    const StorePath directory = list.parent();
    const auto named = file_named(builder_.path_to(directory), name);
    if (!named) {
      parsed.add_fault(line.number, "names a file outside the list's directory: {}", name);
      return std::nullopt;
    }
    StorePath file = directory / named->text();
    // `sha256sum a/m.gguf > a/m.gguf.sha256` names it from the directory above.
    if (const auto beside = file_beside(list);
        beside && beside->name() == file.name() && builder_.is_absent(file)) {
      return *beside;
    }
    if (valid_utf8(name) != name && builder_.is_absent(file)) {
      parsed.add_fault(line.number,
                       "names {}, which does not exist and is not UTF-8: save the list as UTF-8",
                       name);
      return std::nullopt;
    }
    return file;
  }

  // Where letter case does not count, a list may spell a file otherwise than its directory does.
  [[nodiscard]] StorePath as_its_directory_spells(const StorePath& file) {
    if (contents_.files.contains(file)) {
      return file;
    }
    if (by_lower_case_.empty()) {
      for (const auto& [path, type] : contents_.files) {
        by_lower_case_.emplace(lower_case(path.text()), path);
      }
    }
    const auto like = by_lower_case_.find(lower_case(file.text()));
    if (like == by_lower_case_.end()) {
      return file;
    }
    const auto ours = platform::info_if_known(builder_.path_to(file));
    const auto theirs = platform::info_if_known(builder_.path_to(like->second));
    const bool is_one_name = ours && theirs && ours->is_same_file(*theirs) && ours->hard_links == 1;
    return is_one_name ? like->second : file;
  }

  void take_line(const StorePath& path, ChecksumList& list, const ListLine& line,
                 const StorePath& file) {
    const auto [known, is_new] = listed_.files.try_emplace(file, ListedFile{line.digest, path});
    if (is_new) {
      known->second.is_absent = !contents_.files.contains(file) && builder_.is_absent(file);
    } else if (known->second.digest != line.digest) {
      list.add_fault(line.number, "gives its file another digest than {} does",
                     known->second.list.value_or(path).text());
      if (path.text() == kListName && known->second.list != path) {
        listed_.overruled.push_back(file);
      }
    }
    if (path.text() == kListName) {
      listed_.own_lines.emplace_back(file, line);
    }
  }

  void take_lines(const StorePath& path, ChecksumList& list) {
    bool names_files_of_store = false;
    for (const ListLine& line : list.lines) {
      builder_.stop_if_overdue();
      if (const auto beside = file_beside(path);
          beside && (line.name.empty() || line.name == "-") && lacks_ending(*beside)) {
        guesses_.emplace_back(path, line.digest);
        continue;
      }
      const auto file = file_meant_by(path, list, line);
      if (!file) {
        continue;
      }
      if (!is_plain_file(*file)) {
        names_files_of_store = true;
      } else if (*file != path) {  // `sha256sum * > SHA256SUMS` may list the list.
        take_line(path, list, line, as_its_directory_spells(*file));
      }
    }
    if (names_files_of_store) {
      builder_.note(FindingKind::not_checked, path,
                    fmt::format("the lines of {} that name the files of a store were not used: "
                                "check that store itself",
                                builder_.path_to(path)));
    }
  }

  // A store's own rules say what its files should be, and whether they may be replaced.
  [[nodiscard]] bool is_plain_file(const StorePath& file) const {
    const auto names = file.names();
    return !contents_.lies_in_store(file) && std::ranges::find(names, kOwnDirectory) == names.end();
  }

  void skip_list(const StorePath& list) {
    const Path path = builder_.path_to(list);
    builder_.note(FindingKind::not_checked, list,
                  fmt::format("{} names no model file, so it was not checked: run {}", path,
                              shell_line({"blobcheck", path.parent_path().string()})));
  }

  [[nodiscard]] bool lies_near_a_model(const StorePath& list) const {
    const std::string directory = list.parent().text() + '/';
    for (auto file = contents_.files.upper_bound(list.parent());
         file != contents_.files.end() && file->first.text() < list.parent().text() + '0'; ++file) {
      if (file->first.text().starts_with(directory) && format_promised_by(file->first.name())) {
        return true;
      }
    }
    return false;
  }

  void read_list(const StorePath& path) {
    // Whoever names a home for its stores does not ask about the lists of every download in it.
    const bool is_asked_for = !purpose_.is_beside_store || path.parent().is_top() ||
                              lies_near_a_model(path) ||
                              builder_.recorded().has_records_in(path.parent());
    const auto beside = file_beside(path);
    const std::string model = beside && format_promised_by(beside->name()) ? beside->text() : "";
    try {
      std::string bytes = builder_.read_metadata_or_throw(path).value_or("#");
      ChecksumList list =
          parse_checksum_list(bytes, lines_to_keep(builder_.path_to(path.parent())));
      if (!is_asked_for && std::ranges::none_of(list.lines, names_a_model)) {
        skip_list(path);
        return;
      }
      take_lines(path, list);
      if (path.text() == kListName) {
        listed_.own_list = std::move(bytes);
        if (list.fault && list.fault->more + 1 != listed_.overruled.size()) {
          listed_.overruled.clear();
        }
      }
      if (list.fault) {
        builder_.note_invalid(path, list.fault->message(), model);
        builder_.inventory().findings.back().is_bad_line = true;
      }
    } catch (const InvalidMetadata& fault) {
      if (is_asked_for) {
        builder_.note_invalid(path, fault.message(), model);
      } else {
        skip_list(path);
      }
    } catch (const platform::Error& error) {
      if (is_asked_for) {
        builder_.note_unreadable(path, error, model);
      } else {
        skip_list(path);
      }
    }
    if (!beside) {
      builder_.inventory().shared_metadata.push_back(path);
    }
  }

  // Its bad lines are for a check of its own directory.
  void read_list_above(const Path& directory, const StorePath& way_down) {
    builder_.stop_if_overdue();
    const Path list = directory / std::string(kListName);
    try {
      const auto bytes = platform::is_regular_file(list)
                             ? platform::open_guarded(list).read_all(kMaxManifestBytes)
                             : std::nullopt;
      const auto may_be_here = [here = way_down.name(),
                                keeps = lines_to_keep(directory)](std::string_view name) {
        return name.find(here) != std::string_view::npos && (!keeps || keeps(name));
      };
      const std::string_view text = bytes ? std::string_view(*bytes) : "#";
      for (const ListLine& line : parse_checksum_list(text, may_be_here).lines) {
        const auto file = file_named(directory, line.name).value_or(StorePath()).within(way_down);
        if (file && !file->is_top() && is_plain_file(*file)) {
          listed_.files.try_emplace(as_its_directory_spells(*file),
                                    ListedFile{line.digest, {}, builder_.is_absent(*file), list});
        }
      }
    } catch (const Failure& fault) {
      listed_.fault_above = fmt::format(
          "{} may have digests for this directory, but cannot be used: {}", list, fault.message());
    }
  }

  Builder& builder_;
  const DirectoryContents& contents_;
  const Purpose& purpose_;
  ListedFiles listed_;
  std::vector<std::pair<StorePath, Digest>> guesses_;
  std::map<std::string, StorePath> by_lower_case_;  // Filled when first needed.
};

}  // namespace

ListedFiles read_checksum_lists(Builder& builder, const DirectoryContents& contents,
                                const Purpose& purpose) {
  return ListReader(builder, contents, purpose).read();
}

}  // namespace blobcheck::stores::files
