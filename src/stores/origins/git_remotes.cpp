#include <algorithm>
#include <map>
#include <optional>

#include "base/text.h"
#include "base/units.h"
#include "hubs/hub.h"
#include "platform/file.h"
#include "platform/file_info.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

// Without its quotes and its comment.
std::string git_config_value(std::string_view text) {
  std::string value;
  bool is_quoted = false;
  for (const char letter : text) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == '#' || letter == ';')) {
      break;
    } else {
      value += letter;
    }
  }
  return std::string(trimmed(value));
}

// Where a file with this prefix and one path leads, or else `fallback`.
Path redirected_by(const Path& file, std::string_view prefix, const Path& fallback) {
  const auto text = platform::read_if_possible(file, 4 * kKiB);
  if (!text || !text->starts_with(prefix) || text->find('\0') != std::string::npos) {
    return fallback;
  }
  const Path target(std::string(trimmed(std::string_view(*text).substr(prefix.size()))));
  return target.is_absolute() ? target : file.parent_path() / target;
}

// In a submodule or a linked work tree, .git is a file that leads to the real one.
Path git_config_of(const Path& top) {
  const Path own = redirected_by(top / ".git", "gitdir:", top / ".git");
  return redirected_by(own / "commondir", "", own) / "config";
}

class GitRemotes {
 public:
  std::vector<Lead> operator()(const Sought& file) {
    const Clone& clone = clone_around(file.real.parent_path());
    std::vector<Lead> leads;
    for (const Provenance& remote : clone.remotes) {
      if (const auto inner = StorePath::within(clone.top, file.real)) {
        leads.push_back({{.hub = remote.hub, .project = remote.project, .file = inner->text()}});
      }
    }
    return leads;
  }

 private:
  struct Clone {
    Path top;
    std::vector<Provenance> remotes;
  };

  const Clone& clone_around(const Path& directory) {
    // Each lead may cost a look-up.
    constexpr std::size_t kMostRemotes = 4;
    const auto [known, is_new] = clones_.try_emplace(directory.native());
    Clone& clone = known->second;
    if (is_new && platform::info_if_known(directory / ".git")) {
      clone.top = directory;
      const auto config = platform::read_if_possible(git_config_of(directory), kMiB);
      for (const std::string& url : remotes_in_git_config(config.value_or(""))) {
        if (auto where = hubs::recognise(url); where && clone.remotes.size() < kMostRemotes) {
          clone.remotes.push_back(std::move(*where));
        }
      }
    } else if (is_new && directory.has_relative_path()) {
      clone = clone_around(directory.parent_path());
    }
    return clone;
  }

  std::map<Path::string_type, Clone> clones_;
};

}  // namespace

std::vector<std::string> remotes_in_git_config(std::string_view bytes) {
  std::vector<std::string> of_origin;
  std::vector<std::string> others;
  std::vector<std::string>* urls = nullptr;
  for (std::string_view line : split(bytes, '\n')) {
    line = trimmed(line);
    if (line.starts_with('[')) {
      const std::string section = lower_case(line.substr(0, line.find(']')));
      line.remove_prefix(std::min(line.size(), section.size() + 1));
      urls = nullptr;
      if (section == "[remote \"origin\"") {
        urls = &of_origin;
      } else if (section.starts_with("[remote ") || section.starts_with("[remote.")) {
        urls = &others;
      }
    }
    const std::size_t equals = line.find('=');
    if (urls != nullptr && equals != std::string_view::npos &&
        lower_case(trimmed(line.substr(0, equals))) == "url") {
      urls->push_back(git_config_value(line.substr(equals + 1)));
    }
  }
  of_origin.insert(of_origin.end(), others.begin(), others.end());
  return of_origin;
}

Clue clue_of_git_remotes(const Inventory& /*inventory*/) {
  return GitRemotes();
}

}  // namespace blobcheck::stores::origins
