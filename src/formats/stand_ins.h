#pragma once

#include <optional>
#include <string_view>

#include "domain/messages/formats.h"

// What is saved under a model's name in place of the model. Each takes the first bytes of a file.
namespace blobcheck::formats {

std::optional<about_formats::LfsPointer> as_lfs_pointer(std::string_view head);
bool is_web_page(std::string_view head);
bool is_text(std::string_view head);

}  // namespace blobcheck::formats
