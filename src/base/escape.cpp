#include "base/escape.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace blobcheck {
namespace {

unsigned byte_at(std::string_view text, std::size_t index) {
  return static_cast<unsigned char>(text[index]);
}

char32_t code_point(std::string_view character) {
  if (character.size() == 1) {
    return byte_at(character, 0);
  }
  char32_t point = byte_at(character, 0) & (0x7fU >> character.size());
  for (std::size_t i = 1; i < character.size(); ++i) {
    point = (point << 6U) | (byte_at(character, i) & 0x3fU);
  }
  return point;
}

bool steers_display(char32_t point) {
  return point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x200e || point == 0x200f ||
         (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

std::string with_escapes(std::string_view text, bool also_controls) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    if (length == 0 || (also_controls && steers_display(code_point(text.substr(0, length))))) {
      result += fmt::format("\\x{:02x}", byte_at(text, 0));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return result;
}

bool is_alphanumeric_or(char letter, std::string_view others) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || others.find(letter) != std::string_view::npos;
}

std::string shell_word(const std::string& word) {
  if (!word.empty() && std::all_of(word.begin(), word.end(), [](char letter) {
        return is_alphanumeric_or(letter, "_-./:,@%+");
      })) {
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

}  // namespace

std::size_t utf8_length(std::string_view text) {
  const unsigned first = text.empty() ? 0xffU : byte_at(text, 0);
  if (first < 0x80) {
    return 1;
  }
  const std::size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || text.size() < length) {
    return 0;
  }
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, i) & 0xc0U) != 0x80) {
      return 0;
    }
  }
  const char32_t point = code_point(text.substr(0, length));
  const bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return overlong || surrogate || point > 0x10ffff ? 0 : length;
}

std::string valid_utf8(std::string_view text) {
  return with_escapes(text, false);
}

std::string printable(std::string_view text) {
  return with_escapes(text, true);
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    line.append(line.empty() ? "" : " ").append(shell_word(word));
  }
  return line;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_alphanumeric_or(text[i], "-._~/")) {
      encoded += text[i];
    } else {
      encoded += fmt::format("%{:02X}", byte_at(text, i));
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char value = 0;
    const char* const at = text.data() + i;
    if (*at == '%' && i + 2 < text.size() &&
        std::from_chars(at + 1, at + 3, value, 16).ptr == at + 3) {
      decoded += static_cast<char>(value);
      i += 2;
    } else {
      decoded += *at;
    }
  }
  return decoded;
}

}  // namespace blobcheck
