#include "stores/files/listed_files.h"

#include <algorithm>
#include <map>
#include <set>
#include <variant>

#include "base/escape.h"
#include "base/text.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "stores/plain_text.h"
#include "stores/search.h"

namespace blobcheck::stores::files {
namespace {

using about_models::BadLine;
using about_models::ListPassedOver;

// Without the spelling of a hand, or of Windows.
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

// As it stands, unless only the spelling of a hand or of Windows names a file that is there.
std::optional<StorePath> file_named(const Path& directory, const std::string& name) {
  const auto exact = path_in(directory, name);
  const std::string tidy = tidied(name);
  const bool stands = tidy == name || (exact && !platform::is_absent(exact->under(directory)));
  return stands ? exact : path_in(directory, tidy);
}

bool names_a_model(const ListLine& line) {
  return format_promised_by(line.name.substr(line.name.rfind('/') + 1)).has_value();
}

class ListReader {
 public:
  ListReader(Builder& builder, const DirectoryContents& contents, bool is_beside_store)
      : builder_(builder), contents_(contents), is_beside_store_(is_beside_store) {}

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
    leave_out_unplugged_files();
    return std::move(listed_);
  }

 private:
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
  void leave_out_unplugged_files() {
    std::set<StorePath> links;
    std::erase_if(listed_.files, [&](const auto& file) {
      const auto link = file.second.is_absent
                            ? dangling_symlink_on(builder_.path_to(file.first.parent()))
                            : std::nullopt;
      if (link) {
        links.insert(StorePath::within(builder_.root(), *link).value_or(StorePath()));
      }
      return link.has_value();
    });
    for (const StorePath& link : links) {
      builder_.note(FindingKind::no_store, link,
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
        pass_over(list, ListPassedOver::Cause::fits_no_one_file);
      }
    }
  }

  [[nodiscard]] std::variant<StorePath, BadLine::Cause> file_meant_by(
      const StorePath& list, const std::string& name) const {
    if (name.empty() || name == "-") {
      const auto beside = file_beside(list);
      return beside ? std::variant<StorePath, BadLine::Cause>(*beside) : BadLine::Cause::no_name;
    }
    const StorePath directory = list.parent();
    const auto named = file_named(builder_.path_to(directory), name);
    if (!named) {
      return BadLine::Cause::leads_out;
    }
    const StorePath file = directory / named->text();
    // `sha256sum a/m.gguf > a/m.gguf.sha256` names it from the directory above.
    if (const auto beside = file_beside(list);
        beside && beside->name() == file.name() && builder_.is_absent(file)) {
      return *beside;
    }
    if (valid_utf8(name) != name && builder_.is_absent(file)) {
      return BadLine::Cause::not_utf8;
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
      list.add_fault(BadLine::Cause::disagrees, line.number,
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
      const auto meant = file_meant_by(path, line.name);
      const StorePath* const file = std::get_if<StorePath>(&meant);
      if (file == nullptr) {
        list.add_fault(std::get<BadLine::Cause>(meant), line.number, line.name);
      } else if (!is_plain_file(*file)) {
        names_files_of_store = true;
      } else if (*file != path) {  // `sha256sum * > SHA256SUMS` may list the list.
        take_line(path, list, line, as_its_directory_spells(*file));
      }
    }
    if (names_files_of_store) {
      pass_over(path, ListPassedOver::Cause::names_files_of_store);
    }
  }

  // A store's own rules say what its files should be, and whether they may be replaced.
  [[nodiscard]] bool is_plain_file(const StorePath& file) const {
    const auto names = file.names();
    return !contents_.lies_in_store(file) && std::ranges::find(names, kOwnDirectory) == names.end();
  }

  void pass_over(const StorePath& list, ListPassedOver::Cause cause) {
    builder_.note(FindingKind::not_checked, list, ListPassedOver{cause, builder_.path_to(list)});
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
    const bool is_asked_for = !is_beside_store_ || path.parent().is_top() ||
                              lies_near_a_model(path) ||
                              builder_.recorded().has_records_in(path.parent());
    const auto beside = file_beside(path);
    const std::string model = beside && format_promised_by(beside->name()) ? beside->text() : "";
    try {
      std::string bytes = builder_.read_metadata_or_throw(path).value_or("#");
      ChecksumList list = parse_checksum_list(bytes);
      if (!is_asked_for && std::ranges::none_of(list.lines, names_a_model)) {
        pass_over(path, ListPassedOver::Cause::names_no_model);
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
        builder_.note_invalid(path, *list.fault, model);
        builder_.inventory().findings.back().is_bad_line = true;
      }
    } catch (const InvalidMetadata& fault) {
      is_asked_for ? builder_.note_invalid(path, fault.message(), model)
                   : pass_over(path, ListPassedOver::Cause::names_no_model);
    } catch (const platform::Error& error) {
      is_asked_for ? (void)builder_.note_unreadable(path, error, model)
                   : pass_over(path, ListPassedOver::Cause::names_no_model);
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
      for (const ListLine& line : parse_checksum_list(bytes.value_or("#")).lines) {
        const auto file = file_named(directory, line.name).value_or(StorePath()).within(way_down);
        if (file && !file->is_top() && is_plain_file(*file)) {
          listed_.files.try_emplace(as_its_directory_spells(*file),
                                    ListedFile{line.digest, {}, builder_.is_absent(*file), list});
        }
      }
    } catch (const Failure& fault) {
      listed_.fault_above = about_models::UnusableListAbove{list, fault.message()};
    }
  }

  Builder& builder_;
  const DirectoryContents& contents_;
  const bool is_beside_store_;
  ListedFiles listed_;
  std::vector<std::pair<StorePath, Digest>> guesses_;
  std::map<std::string, StorePath> by_lower_case_;  // Filled when first needed.
};

}  // namespace

ListedFiles read_checksum_lists(Builder& builder, const DirectoryContents& contents,
                                bool is_beside_store) {
  return ListReader(builder, contents, is_beside_store).read();
}

}  // namespace blobcheck::stores::files
