#include "stores/plain_text.h"

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::stores {

std::string without_byte_order_mark(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) {
    return std::string(bytes.substr(3));
  }
  const bool is_big_endian = bytes.starts_with("\xfe\xff");
  if (!(is_big_endian || bytes.starts_with("\xff\xfe")) || bytes.size() % 2 != 0) {
    return std::string(bytes);
  }
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    const char high = bytes[is_big_endian ? at : at + 1];
    const char low = bytes[is_big_endian ? at + 1 : at];
    text += high == '\0' && static_cast<unsigned char>(low) < 0x80 ? low : '?';
  }
  return text;
}

bool is_plain_text(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const std::size_t length = byte < 0x80 ? 1 : utf8_length(text.substr(at));
    if (length == 0 || (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')) {
      return false;
    }
    at += length;
  }
  return !trimmed(text).empty();
}

}  // namespace blobcheck::stores
