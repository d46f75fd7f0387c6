#pragma once

#include <string>
#include <string_view>

namespace blobcheck::stores {

// What an editor would show. UTF-16 is narrowed, with '?' for each letter outside ASCII.
std::string without_byte_order_mark(std::string_view bytes);

// Whether it is UTF-8 that is not blank, with no control characters but tabs and line ends.
bool is_plain_text(std::string_view text);

}  // namespace blobcheck::stores
