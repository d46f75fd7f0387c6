#include "stores/json_text.h"

#include <fmt/core.h>

#include <string_view>

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::stores {
namespace {

using namespace std::string_view_literals;

void refuse_known_accidents(std::string_view bytes) {
  if (trimmed(bytes).empty()) {
    throw InvalidMetadata("it is empty");
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) {
    throw InvalidMetadata("every byte is zero: a write was interrupted");
  }
  if (bytes.starts_with("\xef\xbb\xbf")) {
    throw InvalidMetadata("it starts with a byte-order mark: save it as UTF-8 without one");
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    throw InvalidMetadata("it is UTF-16, with a byte-order mark: save it as UTF-8 without one");
  }
  if (bytes.starts_with("\0{"sv) || (bytes.starts_with("{\0"sv) && !bytes.starts_with("{\0\0"sv))) {
    throw InvalidMetadata("it is UTF-16: save it as UTF-8");
  }
  if (!trimmed(bytes).starts_with('{')) {
    throw InvalidMetadata(fmt::format("it is not a JSON object: it starts with \"{}\"",
                                      trimmed(bytes).substr(0, 16)));
  }
}

void refuse_zeros(std::string_view bytes) {
  if (const std::size_t zero = bytes.find('\0'); zero != std::string_view::npos) {
    throw InvalidMetadata(fmt::format("it has zeros from byte {}: a write was interrupted", zero));
  }
}

bool is_surrogate(std::string_view escape, std::string_view second_digits) {
  return escape.size() >= 6 && (escape.starts_with("\\ud") || escape.starts_with("\\uD")) &&
         second_digits.find(escape[3]) != std::string_view::npos;
}

// Gives the place of the closing quote, or the end.
std::size_t clean_string(std::string& text, std::size_t at) {
  while (at < text.size() && text[at] != '"') {
    if (text[at] == '\\') {
      const std::string_view rest = std::string_view(text).substr(at);
      if (is_surrogate(rest, "89abAB") && is_surrogate(rest.substr(6), "cdefCDEF")) {
        at += 6;
      } else if (is_surrogate(rest, "89abcdefABCDEF")) {
        text[at + 2] = text[at + 3] = '0';
      }
      at += 2;
    } else if (static_cast<unsigned char>(text[at]) < 0x80) {
      ++at;
    } else if (const std::size_t length = utf8_length(std::string_view(text).substr(at))) {
      at += length;
    } else {
      text[at++] = '?';
    }
  }
  return at;
}

}  // namespace

JsonText first_json_object(std::string bytes) {
  refuse_known_accidents(bytes);
  int depth = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char letter = bytes[at];
    if (letter == '"') {
      at = clean_string(bytes, at + 1);
    } else if ((letter == '{' || letter == '[') && ++depth > kMaxJsonDepth) {
      throw InvalidMetadata(
          fmt::format("it is nested deeper than the limit of {} levels", kMaxJsonDepth));
    } else if ((letter == '}' || letter == ']') && --depth == 0) {
      const bool has_trailing_bytes = !trimmed(std::string_view(bytes).substr(at + 1)).empty();
      bytes.resize(at + 1);
      refuse_zeros(bytes);
      return {std::move(bytes), has_trailing_bytes};
    }
  }
  refuse_zeros(bytes);
  throw InvalidMetadata(
      "it ends in the middle of its JSON: it was cut short, or a quote is missing");
}

}  // namespace blobcheck::stores
