// toml++ drops comments, so it cannot write the file back. It has accepted the text, though, so the
// list holds only strings, commas, comments and space. It also reads each result before that is
// used.

#include "setup/path_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::setup {
namespace {

constexpr std::string_view kNewConfiguration =
    "# With no STORE, blobcheck covers these paths. Options of `blobcheck watch` can follow,\n"
    "# without their dashes, as in: max-age = \"3d\"\n";
constexpr std::size_t kNowhere = std::string::npos;

// Offsets in the text.
struct WrittenList {
  struct Entry {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t comma = kNowhere;  // The one after it.
  };
  std::size_t open = 0;
  std::size_t close = 0;
  std::vector<Entry> entries;
};

std::size_t end_of_string(const std::string& text, std::size_t begin) {
  const char quote = text[begin];
  const bool is_triple = text.compare(begin, 3, std::string(3, quote)) == 0;
  const std::string mark(is_triple ? 3 : 1, quote);
  std::size_t at = begin + mark.size();
  while (text.compare(at, mark.size(), mark) != 0) {
    at += quote == '"' && text[at] == '\\' ? 2U : 1U;
  }
  // The content of a triple-quoted string may itself end in quotes.
  return is_triple ? text.find_first_not_of(quote, at) : at + 1;
}

WrittenList list_in(const std::string& text, std::size_t line) {
  std::size_t at = 0;
  for (std::size_t number = 1; number < line; ++number) {
    at = text.find('\n', at) + 1;
  }
  WrittenList list{.open = text.find('[', at)};
  for (at = list.open + 1; text.at(at) != ']';) {
    if (text[at] == '"' || text[at] == '\'') {
      list.entries.push_back({at, end_of_string(text, at)});
      at = list.entries.back().end;
    } else if (text[at] == '#') {
      at = text.find('\n', at);
    } else if (text[at] == ',') {
      list.entries.back().comma = at++;
    } else {
      ++at;
    }
  }
  list.close = at;
  return list;
}

std::size_t start_of_line(const std::string& text, std::size_t at) {
  return text.rfind('\n', at) + 1;  // On the first line, this wraps around to 0.
}

bool starts_its_line(const std::string& text, std::size_t at) {
  return text.find_first_not_of(" \t", start_of_line(text, at)) == at;
}

std::string toml_string(const std::string& text) {
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == 0x7F; };
  if (text.find('\\') != kNowhere && text.find('\'') == kNowhere &&
      std::ranges::none_of(text, is_control)) {
    return '\'' + text + '\'';
  }
  std::string out = "\"";
  for (const char letter : text) {
    if (is_control(static_cast<unsigned char>(letter))) {
      out += fmt::format("\\u{:04X}", static_cast<int>(letter));
    } else if (letter == '"' || letter == '\\') {
      out += {'\\', letter};
    } else {
      out += letter;
    }
  }
  return out + '"';
}

void append_entry(std::string& text, const WrittenList& list, const std::string& entry,
                  const std::string& line_end) {
  const bool has_own_lines = starts_its_line(text, list.close);
  if (list.entries.empty()) {
    if (has_own_lines) {
      text.insert(start_of_line(text, list.close), "  " + entry + ',' + line_end);
    } else {
      text.insert(list.close, entry);
    }
    return;
  }
  const WrittenList::Entry& last = list.entries.back();
  const std::size_t line = start_of_line(text, last.begin);
  const bool is_alone = starts_its_line(text, last.begin);
  const std::string indent = is_alone ? text.substr(line, last.begin - line) : "  ";
  if (!has_own_lines) {
    text.insert(last.end, ',' + (is_alone ? line_end + indent : " ") + entry);
  } else if (last.comma != kNowhere) {
    text.insert(start_of_line(text, list.close), indent + entry + ',' + line_end);
  } else {
    text.insert(start_of_line(text, list.close), indent + entry + line_end);
    text.insert(last.end, ",");
  }
}

void erase_entry(std::string& text, const WrittenList& list, std::size_t index) {
  const WrittenList::Entry& entry = list.entries.at(index);
  const auto is_blank = [&](std::size_t from, std::size_t to) {
    return text.find_first_not_of(" \t\r", from) >= to;
  };
  std::size_t begin = entry.begin;
  std::size_t end = entry.end;
  if (entry.comma != kNowhere) {
    text.erase(entry.comma, 1);
    end = text.find_first_not_of(" \t", end);
  } else if (index > 0 && is_blank(list.entries[index - 1].comma + 1, begin)) {
    begin = list.entries[index - 1].comma;
  }
  const std::size_t line_end = text.find('\n', end);
  if (line_end != kNowhere && starts_its_line(text, begin) && is_blank(end, line_end)) {
    begin = start_of_line(text, begin);
    end = line_end + 1;
  }
  text.erase(begin, end - begin);
}

Configuration reread(const Configuration& old, std::string text, const std::vector<Path>& paths) {
  Configuration changed = parse_configuration(old.file, std::move(text));
  if (changed.paths != paths || changed.options.size() != old.options.size()) {
    throw BadConfiguration(old.file, old.line_of_paths,
                           "setup cannot change the list as it is written; change it by hand");
  }
  return changed;
}

}  // namespace

Configuration with_path(const Configuration& configuration, const Path& path) {
  if (valid_utf8(path.string()) != path.string()) {
    throw Failure(fmt::format(
        "the name {} is not UTF-8, so the configuration cannot hold it; give a symlink to it",
        path));
  }
  std::string text = configuration.text.value_or(std::string(kNewConfiguration));
  const std::string line_end = text.find("\r\n") == kNowhere ? "\n" : "\r\n";
  const std::string entry = toml_string(path.string());
  if (configuration.line_of_paths != 0) {
    append_entry(text, list_in(text, configuration.line_of_paths), entry, line_end);
  } else {
    if (!text.empty() && !text.ends_with('\n')) {
      text += line_end;
    }
    text += fmt::format("paths = [{0}  {1},{0}]{0}", line_end, entry);
  }
  std::vector<Path> paths = configuration.paths;
  paths.push_back(path);
  return reread(configuration, std::move(text), paths);
}

Configuration without_path(const Configuration& configuration, std::size_t index) {
  std::string text = configuration.text.value();
  erase_entry(text, list_in(text, configuration.line_of_paths), index);
  std::vector<Path> paths = configuration.paths;
  paths.erase(paths.begin() + static_cast<std::ptrdiff_t>(index));
  return reread(configuration, std::move(text), paths);
}

}  // namespace blobcheck::setup
