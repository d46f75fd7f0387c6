#include "base/escape.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>

namespace blobcheck {
namespace {

namespace utf = boost::locale::utf;

unsigned byte_at(std::string_view text, std::size_t index) {
  return static_cast<unsigned char>(text[index]);
}

bool steers_display(utf::code_point point) {
  return point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x200e || point == 0x200f ||
         (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

std::string with_escapes(std::string_view text, bool also_controls) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    std::string_view::const_iterator next = text.begin();
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (!utf::is_valid_codepoint(point) || (also_controls && steers_display(point))) {
      result += fmt::format("\\x{:02x}", byte_at(text, 0));
      text.remove_prefix(1);
    } else {
      result.append(text.begin(), next);
      text = {next, text.end()};
    }
  }
  return result;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return with_escapes(text, false);
}

std::string printable(std::string_view text) {
  return with_escapes(text, true);
}

bool is_alphanumeric_or(char letter, std::string_view others) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || others.find(letter) != std::string_view::npos;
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

bool fits_in_header(std::string_view token) {
  return !token.empty() && std::all_of(token.begin(), token.end(),
                                       [](char letter) { return letter > ' ' && letter <= '~'; });
}

}  // namespace blobcheck
