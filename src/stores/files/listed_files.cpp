#include "stores/files/listed_files.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "stores/files/algorithm_names.h"
#include "stores/files/ranking.h"
#include "stores/files/sidecars/sidecars.h"
#include "stores/huggingface/local_dir.h"
#include "stores/metadata.h"
#include "stores/model_files.h"
#include "stores/search.h"

namespace blobcheck::stores::files {
namespace {

// A directory above is not listed, so only these names are looked for there.
constexpr std::array<std::string_view, 7> kListsAbove{
    kListName, "SHA256SUMS.txt", "SHA512SUMS",   "SHA1SUMS",
    "MD5SUMS", "checksums.txt",  "checklist.chk"};

// A list that the user names may have any name.
ListName name_of_list(const StorePath& list) {
  const std::string name = list.name();
  return list_name_of(name).value_or(ListName{.is_foreign = names_foreign_algorithm(name)});
}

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

bool is_bare(const ListLine& line) {
  return line.name.empty() || line.name == "-";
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
    if (purpose_.named_list) {
      read_list(*purpose_.named_list);
      take_guesses();
    } else {
      read_lists_here();
      if (!purpose_.ignores_lists_above) {
        read_lists_above();
      }
      take_guesses();
      for (auto& [path, file] : sidecars::find_digests(builder_, contents_)) {
        offer_digest(builder_, listed_, path, std::move(file));
      }
    }
    leave_out_unmounted_files();
    return std::move(listed_);
  }

 private:
  static constexpr const char* kForeignAlgorithm =
      "its algorithm is none of MD5, SHA-1, SHA-256 and SHA-512, which blobcheck can check";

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
    const std::string stem = name_of_list(list).stem;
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
        offer_digest(builder_, listed_, models.front(), {digest, list});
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
    if (is_bare(line)) {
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
                 const StorePath& file, bool calls_for_absent_files) {
    const bool is_absent = !contents_.files.contains(file) && builder_.is_absent(file);
    if (is_absent && !calls_for_absent_files) {
      return;
    }
    if (!offer_digest(builder_, listed_, file, {line.digest, path, is_absent})) {
      const StorePath other = listed_.files.at(file).list.value_or(path);
      list.add_fault(line.number, "gives its file another digest than {} does", other.text());
      if (path.text() == kListName && other != path) {
        listed_.overruled.push_back(file);
      }
    }
    if (path.text() == kListName) {
      listed_.own_lines.emplace_back(file, line);
    }
  }

  // A program's checksums.txt has the builds for all systems, of which people download one.
  [[nodiscard]] bool is_about_models(const StorePath& path, const ChecksumList& list) const {
    const auto beside = file_beside(path);
    return std::ranges::any_of(list.lines, [&](const ListLine& line) {
      const auto file =
          is_bare(line) ? beside : path_below((path.parent().shown() + '/') + tidied(line.name));
      return file && (is_named_as_weights(file->name()) ||
                      (contents_.files.contains(*file) && is_model_file(builder_, *file)));
    });
  }

  void take_lines(const StorePath& path, ChecksumList& list) {
    const ListName name = name_of_list(path);
    const auto beside = file_beside(path);
    const bool calls_for_absent_files =
        name.is_strict || purpose_.named_list || is_about_models(path, list);
    bool names_files_of_store = false;
    for (const ListLine& line : list.lines) {
      builder_.stop_if_overdue();
      // Without a name after it, nothing else shows that a digest was cut short.
      if (beside && is_bare(line) && line.digest.algorithm != name.algorithm) {
        list.add_fault(line.number, "has a checksum of another length than the list's name says");
        continue;
      }
      if (beside && is_bare(line) && lacks_ending(*beside)) {
        guesses_.emplace_back(path, line.digest);
        continue;
      }
      const auto file = file_meant_by(path, list, line);
      if (!file) {
        continue;
      }
      if (!is_plain_file(*file) && !was_sealed_before_store_came(*file, line.digest, path)) {
        names_files_of_store = true;
      } else if (*file != path) {  // `sha256sum * > SHA256SUMS` may list the list.
        take_line(path, list, line, as_its_directory_spells(*file), calls_for_absent_files);
      }
    }
    if (list.foreign_lines > 0) {
      note_unused(path, "some of its lines were", kForeignAlgorithm);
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

  // One `hf download --local-dir` makes a store of a directory, and knows only what it fetched.
  [[nodiscard]] bool was_sealed_before_store_came(const StorePath& file, const Digest& digest,
                                                  const StorePath& list) const {
    return !is_hidden(file) && !huggingface::is_downloaded(builder_.root(), file) &&
           !builder_.recorded().plain_file(file, digest, builder_.path_to(list)).recorded.empty();
  }

  void skip_list(const StorePath& list) {
    if (!name_of_list(list).is_strict) {
      return;  // A home has thousands, in Maven's repository alone.
    }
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

  void note_unused(const StorePath& list, std::string_view what_was, std::string_view cause) {
    builder_.note(FindingKind::not_checked, list,
                  fmt::format("{}: {} not used: {}", builder_.path_to(list), what_was, cause));
  }

  void take_list(const StorePath& path, ChecksumList list, const std::string& model) {
    take_lines(path, list);
    if (path.text() == kListName && list.fault &&
        list.fault->more + 1 != listed_.overruled.size()) {
      listed_.overruled.clear();
    }
    if (list.fault && name_of_list(path).is_strict) {
      builder_.note_invalid(path, list.fault->message(), model);
      builder_.inventory().findings.back().is_bad_line = true;
    } else if (list.fault) {
      note_unused(path, "some of its lines were", list.fault->message());
    }
  }

  void read_list(const StorePath& path) {
    // Whoever names a home for its stores does not ask about the lists of every download in it.
    const bool is_asked_for = !purpose_.is_beside_store || path.parent().is_top() ||
                              lies_near_a_model(path) ||
                              builder_.recorded().has_records_in(path.parent());
    const ListName name = name_of_list(path);
    const auto beside = file_beside(path);
    const std::string model = beside && format_promised_by(beside->name()) ? beside->text() : "";
    const auto give_up = [&](const std::string& cause, const auto& report_fault) {
      if (!is_asked_for) {
        skip_list(path);
      } else if (name.is_strict) {
        report_fault();
      } else {
        note_unused(path, "it was", cause);
      }
    };
    try {
      if (name.is_foreign) {
        throw InvalidMetadata(kForeignAlgorithm);
      }
      std::string bytes = builder_.read_metadata_or_throw(path).value_or("#");
      ChecksumList list =
          parse_checksum_list(bytes, lines_to_keep(builder_.path_to(path.parent())));
      if (!is_asked_for && std::ranges::none_of(list.lines, names_a_model)) {
        skip_list(path);
        return;
      }
      take_list(path, std::move(list), model);
      if (path.text() == kListName) {
        listed_.own_list = std::move(bytes);
      }
    } catch (const InvalidMetadata& fault) {
      give_up(fault.message(), [&] { builder_.note_invalid(path, fault.message(), model); });
    } catch (const platform::Error& error) {
      give_up(error.message(), [&] { builder_.note_unreadable(path, error, model); });
    }
    if (!beside) {
      builder_.inventory().shared_metadata.push_back(path);
    }
  }

  void read_lists_here() {
    std::vector<std::pair<std::tuple<std::size_t, bool, bool>, StorePath>> by_nearness;
    for (const auto& [path, type] : contents_.files) {
      if (const auto name = list_name_of(path.name())) {
        by_nearness.emplace_back(
            std::tuple(path.names().size(), !name->stem.empty(), name->is_strict), path);
      }
    }
    std::ranges::stable_sort(by_nearness, std::greater(),
                             [](const auto& list) { return list.first; });
    for (const auto& [nearness, list] : by_nearness) {
      read_list(list);
    }
  }

  void read_lists_above() {
    const Path root = platform::resolved_path(builder_.root());
    for (Path directory = root; directory.has_relative_path();) {
      directory = directory.parent_path();
      const StorePath way_down = StorePath::within(directory, root).value_or(StorePath());
      for (const std::string_view name : kListsAbove) {
        read_list_above(directory / std::string(name), way_down);
      }
    }
  }

  // Its bad lines are for a check of its own directory.
  void read_list_above(const Path& list, const StorePath& way_down) {
    builder_.stop_if_overdue();
    const Path directory = list.parent_path();
    const bool is_strict = list.filename() == std::string(kListName);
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
        if (!file || file->is_top() || !is_plain_file(*file)) {
          continue;
        }
        const bool is_absent = builder_.is_absent(*file);
        if (is_strict || !is_absent || is_named_as_weights(file->name())) {
          offer_digest(builder_, listed_, as_its_directory_spells(*file),
                       {line.digest, {}, is_absent, list});
        }
      }
    } catch (const Failure& fault) {
      if (is_strict) {
        listed_.fault_above =
            fmt::format("{} may have digests for this directory, but cannot be used: {}", list,
                        fault.message());
      }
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

PlainFile ListedFile::plain_file(Builder& builder, const StorePath& path) const {
  PlainFile plain = builder.recorded().plain_file(path, digest, list_in(builder));
  plain.source = source;
  if (as_downloaded) {
    plain.recorded.push_back(*as_downloaded);
  }
  return plain;
}

ListedFiles read_checksum_lists(Builder& builder, const DirectoryContents& contents,
                                const Purpose& purpose) {
  return ListReader(builder, contents, purpose).read();
}

}  // namespace blobcheck::stores::files
