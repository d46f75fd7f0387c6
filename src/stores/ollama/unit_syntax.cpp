#include "stores/ollama/unit_syntax.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace blobcheck::stores::ollama {
namespace {

char take_char(std::string_view& text) {
  const char first = text.front();
  text.remove_prefix(1);
  return first;
}

void skip_any_of(std::string_view chars, std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(chars), text.size()));
}

bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with(';');
}

// Without comments, and with continued lines joined.
std::vector<std::string> whole_lines(std::string_view unit) {
  std::vector<std::string> lines(1);
  for (const std::string_view raw : split(unit, '\n')) {
    const std::string_view line = trimmed(raw);
    if (is_comment(line)) {
      continue;
    }
    lines.back() += line;
    const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
    if (backslashes % 2 == 1) {
      lines.back().back() = ' ';
    } else {
      lines.emplace_back();
    }
  }
  return lines;
}

// `text` follows a backslash, and is not empty.
char take_escaped(std::string_view& text) {
  const bool is_hex = text.starts_with('x');
  if (unsigned char byte = 0; text.size() >= 3) {
    const char* const end = text.data() + 3;
    if (std::from_chars(text.data() + (is_hex ? 1 : 0), end, byte, is_hex ? 16 : 8).ptr == end) {
      text.remove_prefix(3);
      return static_cast<char>(byte);
    }
  }
  const char letter = take_char(text);
  const std::size_t known = std::string_view("abfnrstv").find(letter);
  return known == std::string_view::npos ? letter : std::string_view("\a\b\f\n\r \t\v")[known];
}

// `text` follows the opening quote.
std::string take_quoted(char quote, std::string_view& text) {
  std::string value;
  while (!text.empty()) {
    const char next = take_char(text);
    if (next == quote) {
      break;
    }
    const bool escapes = quote == '"' && next == '\\' && text.find_first_of("\"\\`$\n") == 0;
    if (const char meant = escapes ? take_char(text) : next; !escapes || meant != '\n') {
      value += meant;
    }
  }
  return value;
}

// Unlike a shell's, a value keeps its inner blanks, and quotes count only at its start.
std::string take_value(std::string_view& text) {
  std::string value;
  for (skip_any_of(" \t", text); text.find_first_of("\"'") == 0; skip_any_of(" \t", text)) {
    const char quote = take_char(text);
    value += take_quoted(quote, text);
  }
  std::size_t kept = value.size();
  while (!text.empty() && text.front() != '\n') {
    const char next = take_char(text);
    const bool escapes = next == '\\' && !text.empty();
    if (const char meant = escapes ? take_char(text) : next; meant != '\n') {
      value += meant;
      kept = escapes || !trimmed({&meant, 1}).empty() ? value.size() : kept;
    }
  }
  return value.substr(0, kept);
}

}  // namespace

std::vector<Assignment> service_settings_in(std::string_view unit) {
  std::vector<Assignment> settings;
  bool is_in_service = false;
  for (const std::string_view line : whole_lines(unit)) {
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      is_in_service = line == "[Service]";
    } else if (is_in_service && equals != std::string_view::npos) {
      settings.push_back({std::string(trimmed(line.substr(0, equals))),
                          std::string(trimmed(line.substr(equals + 1)))});
    }
  }
  return settings;
}

std::vector<std::string> words_of_setting(std::string_view value) {
  std::vector<std::string> words;
  for (skip_any_of(" \t", value); !value.empty(); skip_any_of(" \t", value)) {
    std::string& word = words.emplace_back();
    std::optional<char> quote;
    while (!value.empty() && (quote || (value.front() != ' ' && value.front() != '\t'))) {
      const char next = take_char(value);
      if (next == '\\' && !value.empty()) {
        word += take_escaped(value);
      } else if (next == quote) {
        quote.reset();
      } else if (!quote && (next == '"' || next == '\'')) {
        quote = next;
      } else {
        word += next;
      }
    }
  }
  return words;
}

std::optional<std::string> with_specifiers_filled(std::string_view text) {
  using Specifier = std::pair<char, std::string_view>;
  // %h is the manager's home, whatever User= says.
  constexpr std::array<Specifier, 9> kSpecifiers{{{'%', "%"},
                                                  {'C', "/var/cache"},
                                                  {'E', "/etc"},
                                                  {'S', "/var/lib"},
                                                  {'h', "/root"},
                                                  {'t', "/run"},
                                                  {'n', "ollama.service"},
                                                  {'N', "ollama"},
                                                  {'p', "ollama"}}};
  std::string filled;
  while (!text.empty()) {
    if (const char next = take_char(text); next != '%' || text.empty()) {
      filled += next;
      continue;
    }
    const auto* const known = std::ranges::find(kSpecifiers, take_char(text), &Specifier::first);
    if (known == kSpecifiers.end()) {
      return std::nullopt;
    }
    filled += known->second;
  }
  return filled;
}

std::vector<Assignment> variables_in(std::string_view file) {
  std::vector<Assignment> variables;
  for (skip_any_of(" \t\r\n", file); !file.empty(); skip_any_of(" \t\r\n", file)) {
    const std::string_view line = file.substr(0, file.find('\n'));
    const std::size_t equals = line.find('=');
    if (is_comment(line) || equals == std::string_view::npos) {
      file.remove_prefix(line.size());
    } else {
      file.remove_prefix(equals + 1);
      variables.push_back({std::string(trimmed(line.substr(0, equals))), take_value(file)});
    }
  }
  return variables;
}

}  // namespace blobcheck::stores::ollama
