#include "stores/ollama/unit_syntax.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <cstdint>
#include <optional>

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
std::vector<std::string> logical_lines(std::string_view unit) {
  if (unit.starts_with("\xEF\xBB\xBF")) {
    unit.remove_prefix(3);
  }
  std::vector<std::string> lines(1);
  for (std::string_view line : split(unit, '\n')) {
    if (is_comment(trimmed(line))) {
      continue;
    }
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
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

// Nothing unless there are that many digits, and their value is from 1 to `most`.
std::optional<std::uint32_t> take_number(std::string_view& text, std::size_t digits, int base,
                                         std::uint32_t most) {
  std::uint32_t number = 0;
  if (text.size() < digits ||
      std::from_chars(text.data(), text.data() + digits, number, base).ptr !=
          text.data() + digits ||
      number == 0 || number > most) {
    return std::nullopt;
  }
  text.remove_prefix(digits);
  return number;
}

// `text` follows a backslash. Nothing for an escape that systemd refuses.
std::optional<std::string> take_escaped(std::string_view& text) {
  if (const auto byte = take_number(text, 3, 8, 0xFF)) {
    return std::string(1, static_cast<char>(*byte));
  }
  const char letter = text.empty() ? '\0' : take_char(text);
  if (const auto byte = letter == 'x' ? take_number(text, 2, 16, 0xFF) : std::nullopt) {
    return std::string(1, static_cast<char>(*byte));
  }
  if (letter == 'u' || letter == 'U') {
    const auto point = take_number(text, letter == 'u' ? 4 : 8, 16, 0x10FFFF);
    if (!point) {
      return std::nullopt;
    }
    const std::u32string wide(1, *point);
    return boost::locale::conv::utf_to_utf<char>(wide);
  }
  const std::size_t known = std::string_view("abfnrstv\\\"'").find(letter);
  if (known == std::string_view::npos) {
    return std::nullopt;
  }
  return std::string(1, std::string_view("\a\b\f\n\r \t\v\\\"'")[known]);
}

// Nothing at a bad escape, or a quote that is not closed.
std::optional<std::string> take_word(std::string_view& text) {
  std::string word;
  std::optional<char> quote;
  while (!text.empty() && (quote || (text.front() != ' ' && text.front() != '\t'))) {
    const char next = take_char(text);
    if (next == '\\') {
      const auto meant = take_escaped(text);
      if (!meant) {
        return std::nullopt;
      }
      word += *meant;
    } else if (next == quote) {
      quote.reset();
    } else if (!quote && (next == '"' || next == '\'')) {
      quote = next;
    } else {
      word += next;
    }
  }
  return quote ? std::nullopt : std::optional(word);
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
  for (const std::string& joined : logical_lines(unit)) {
    const std::string_view line = trimmed(joined);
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
    auto word = take_word(value);
    if (!word) {
      break;
    }
    words.push_back(std::move(*word));
  }
  return words;
}

FilledText with_specifiers_filled(std::string_view text, const Specifiers& specifiers) {
  constexpr std::string_view kNeverDefined = "0123456789eFkKOQxXzZ";
  FilledText filled;
  while (!text.empty()) {
    if (const char next = take_char(text); next != '%' || text.empty()) {
      filled.text += next;
      continue;
    }
    const char letter = take_char(text);
    if (kNeverDefined.find(letter) != std::string_view::npos) {
      return {.is_refused = true};
    }
    if (const auto known = specifiers.find(letter); known != specifiers.end()) {
      filled.text += known->second;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      filled.is_known = false;
    } else {
      filled.text += letter == '%' ? std::string("%") : std::string{'%', letter};
    }
  }
  return filled.is_known ? filled : FilledText{.is_known = false};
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
