#pragma once

#include <optional>
#include <string_view>

#include "formats/model_file.h"

// What a failed download leaves in place of a file. All of these take its first KiB.
namespace blobcheck::formats {

std::optional<Structure> as_lfs_pointer(std::string_view head);

bool is_text(std::string_view head);

bool is_web_page(std::string_view head);

// For ModelFormat::companion, of whose content we know nothing else.
Structure examine_companion(std::string_view head);

}  // namespace blobcheck::formats
