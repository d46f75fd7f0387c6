#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/store_path.h"

namespace blobcheck::stores {

// Without zeros and the bytes outside ASCII. A hash or a keyword then reads the same in whatever
// encoding an editor saved it.
std::string ascii_part(std::string_view bytes);

// Whether it is UTF-8 that is not blank, with no control characters but tabs and line ends.
bool is_plain_text(std::string_view text);

// A relative path as people write it, with any "./" and "//". Nothing unless it stays below its
// directory.
std::optional<StorePath> path_below(std::string_view text);

}  // namespace blobcheck::stores
