#include "stores/json_text.h"

#include <algorithm>
#include <string_view>

#include "base/escape.h"
#include "base/text.h"
#include "domain/messages/stores.h"

namespace blobcheck::stores {
namespace {

void refuse_known_accidents(std::string_view bytes) {
  if (trimmed(bytes).empty()) {
    throw InvalidMetadata(about_stores::Plain::empty);
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) {
    throw InvalidMetadata(about_stores::Plain::all_zero);
  }
  if (!trimmed(bytes).starts_with('{')) {
    throw InvalidMetadata(about_stores::NoJsonObject{std::string(trimmed(bytes).substr(0, 16))});
  }
}

void refuse_zeros(std::string_view bytes) {
  if (const std::size_t zero = bytes.find('\0'); zero != std::string_view::npos) {
    throw InvalidMetadata(about_stores::ZerosInJson{zero});
  }
}

bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

// Gives the end of the run of bytes outside ASCII that starts there.
std::size_t clean_run(std::string& text, std::size_t at) {
  const std::string_view rest = std::string_view(text).substr(at);
  const std::string_view run(rest.begin(), std::ranges::find_if(rest, is_ascii));
  if (valid_utf8(run) != run) {
    text.replace(at, run.size(), run.size(), '?');
  }
  return at + run.size();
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
    } else {
      at = is_ascii(text[at]) ? at + 1 : clean_run(text, at);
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
          about_stores::NestedTooDeeply{about_stores::NestedTooDeeply::What::json, kMaxJsonDepth});
    } else if ((letter == '}' || letter == ']') && --depth == 0) {
      const bool has_trailing_bytes = !trimmed(std::string_view(bytes).substr(at + 1)).empty();
      bytes.resize(at + 1);
      refuse_zeros(bytes);
      return {std::move(bytes), has_trailing_bytes};
    }
  }
  refuse_zeros(bytes);
  throw InvalidMetadata(about_stores::Plain::cut_short);
}

}  // namespace blobcheck::stores
