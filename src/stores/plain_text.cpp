#include "stores/plain_text.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::stores {

std::string as_text(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) {
    return std::string(bytes.substr(3));
  }
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) {
    return std::string(bytes);
  }
  std::u16string units(bytes.size() / sizeof(char16_t), u'\0');
  std::memcpy(units.data(), bytes.data(), units.size() * sizeof(char16_t));
  if (units.front() != u'\ufeff') {
    std::ranges::transform(units, units.begin(), boost::endian::endian_reverse<char16_t>);
  }
  return boost::locale::conv::utf_to_utf<char>(units.substr(1));
}

bool is_plain_text(std::string_view text) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return !trimmed(text).empty() && std::ranges::none_of(text, is_control) &&
         valid_utf8(text) == text;
}

}  // namespace blobcheck::stores
