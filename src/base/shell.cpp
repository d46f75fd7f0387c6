#include "base/shell.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck {
namespace {

std::string& way_to_blobcheck() {
  static std::string path = "blobcheck";
  return path;
}

bool has_only(std::string_view others, std::string_view word) {
  return !word.empty() &&
         std::ranges::all_of(word, [&](char letter) { return is_alphanumeric_or(letter, others); });
}

std::string posix_word(const std::string& word) {
  if (has_only("_-./:,@%+", word)) {
    return word;
  }
  const bool needs_escapes = printable(word) != word;
  std::string inner;
  for (const char letter : word) {
    if (letter == '\'') {
      inner += needs_escapes ? "\\'" : "'\\''";
    } else if (letter == '\\' && needs_escapes) {
      inner += "\\\\";
    } else {
      inner += letter;
    }
  }
  return fmt::format("{}'{}'", needs_escapes ? "$" : "", printable(inner));
}

// PowerShell cuts a word such as -a.b or -a:b in two, and drops a bare "--".
std::string powershell_word(const std::string& word) {
  const bool is_bare =
      word.starts_with('-') ? has_only("-", word) && word != "--" : has_only("_-./:\\", word);
  return is_bare ? word : powershell_text(word);
}

std::string powershell_line(std::vector<std::string> words) {
  if (words == in_powershell(words.back())) {
    return printable(words.back());
  }
  const bool needs_call = powershell_word(words.front()) != words.front();
  std::ranges::transform(words, words.begin(), powershell_word);
  return (needs_call ? "& " : "") + join(words, " ");
}

}  // namespace

std::size_t place_of_program(std::span<const std::string> words) {
  if (words.size() < 2 || words[0] != "sudo") {
    return 0;
  }
  return words.size() > 3 && words[1] == "-u" ? 3 : 1;
}

std::string shell_line(std::vector<std::string> words, Shell shell) {
  if (const std::size_t at = place_of_program(words);
      at < words.size() && words[at] == "blobcheck") {
    words[at] = way_to_blobcheck();
  }
  if (shell == Shell::powershell && !words.empty()) {
    return powershell_line(std::move(words));
  }
  std::ranges::transform(words, words.begin(), posix_word);
  return join(words, " ");
}

void start_blobcheck_as(std::string path) {
  way_to_blobcheck() = std::move(path);
}

std::vector<std::string> in_powershell(std::string script) {
  return {"powershell", "-NoProfile", "-Command", std::move(script)};
}

// Backslashes are doubled only before a quote.
std::string windows_argument(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"") == std::string::npos) {
    return word;
  }
  std::string out = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') {
      out.append(backslashes + 1, '\\');
    }
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    out += letter;
  }
  return out.append(backslashes, '\\') + '"';
}

std::string powershell_text(const std::string& text) {
  using boost::locale::conv::utf_to_utf;
  std::string literal = "'";
  bool is_a_sum = false;
  for (const char32_t point : utf_to_utf<char32_t>(valid_utf8(text))) {
    const std::string letter = utf_to_utf<char>(std::u32string(1, point));
    if (printable(letter) != letter) {
      literal += fmt::format("' + [char]{} + '", std::uint32_t{point});
      is_a_sum = true;
    } else {
      // Curly quotes end a literal too.
      const bool is_quote = point == U'\'' || (point >= U'\u2018' && point <= U'\u201b');
      literal += is_quote ? letter + letter : letter;
    }
  }
  return is_a_sum ? fmt::format("({}')", literal) : literal + '\'';
}

std::vector<std::string> command_to_remove(const std::vector<std::string>& files, Shell shell) {
  std::vector<std::string> words = files;
  if (shell == Shell::posix) {
    words.insert(words.begin(), {"rm", "-f", "--"});
    return words;
  }
  std::ranges::transform(files, words.begin(), powershell_text);
  return in_powershell("Remove-Item -Force -LiteralPath " + join(words, ", "));
}

std::vector<std::string> command_to_move(const std::string& file, const std::string& new_path,
                                         Shell shell) {
  if (shell == Shell::posix) {
    return {"mv", "-n", "--", file, new_path};
  }
  // Move-Item would take brackets in the new path for a pattern.
  return in_powershell(
      fmt::format("[IO.File]::Move({}, {})", powershell_text(file), powershell_text(new_path)));
}

std::string line_to_concatenate(const std::vector<std::string>& files, const std::string& joined,
                                Shell shell) {
  std::vector<std::string> words(files.size());
  if (shell == Shell::posix) {
    std::ranges::transform(files, words.begin(), posix_word);
    return fmt::format("cat {} > {}", join(words, " "), posix_word(joined));
  }
  // PowerShell's own cat and > take the bytes for text.
  std::ranges::transform(files, words.begin(), powershell_text);
  return fmt::format(
      "$out = [IO.File]::Create({}); foreach ($file in {}) {{ $in = [IO.File]::OpenRead($file); "
      "$in.CopyTo($out); $in.Close() }}; $out.Close()",
      powershell_text(joined), join(words, ", "));
}

std::string line_to_write(const std::string& text, const std::string& file, Shell shell) {
  if (shell == Shell::posix) {
    return fmt::format("printf %s {} > {}", posix_word(text), posix_word(file));
  }
  return fmt::format("[IO.File]::WriteAllText({}, {})", powershell_text(file),
                     powershell_text(text));
}

}  // namespace blobcheck
