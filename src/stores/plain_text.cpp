#include "stores/plain_text.h"

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::stores {

std::string ascii_part(std::string_view bytes) {
  std::string text(bytes);
  std::erase_if(text, [](unsigned char byte) { return byte == 0 || byte >= 0x80; });
  return text;
}

bool is_plain_text(std::string_view text) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return !trimmed(text).empty() && std::ranges::none_of(text, is_control) &&
         valid_utf8(text) == text;
}

std::optional<StorePath> path_below(std::string_view text) {
  StorePath path;
  for (const std::string_view name : split(text, '/')) {
    if (is_plain_name(name)) {
      path = path / name;
    } else if (!name.empty() && name != ".") {
      return std::nullopt;
    }
  }
  return text.starts_with('/') || path.is_top() ? std::nullopt : std::optional(path);
}

}  // namespace blobcheck::stores
