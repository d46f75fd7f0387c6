#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/store_path.h"

// A manifest has no digest, so its copy carries a checksum and its place. This is a stored format.
namespace blobcheck::repair {

std::string encode_manifest_copy(const StorePath& place, std::string_view bytes);
// Nothing if it is damaged, in a later version, or of another place.
std::optional<std::string> decode_manifest_copy(std::string_view file, const StorePath& place);

}  // namespace blobcheck::repair
