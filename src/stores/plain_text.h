#pragma once

#include <string>
#include <string_view>

namespace blobcheck::stores {

// What an editor would show, as UTF-8. Bytes with no byte-order mark stay as they are.
std::string as_text(std::string_view bytes);

// Whether it is UTF-8 that is not blank, with no control characters but tabs and line ends.
bool is_plain_text(std::string_view text);

}  // namespace blobcheck::stores
