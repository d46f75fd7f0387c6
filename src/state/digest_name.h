#pragma once

#include <string>
#include <string_view>

#include "domain/digest.h"

namespace blobcheck::state {

// Whether this is exactly what Digest::file_name gives, as for checkpoints and a repair's copies.
inline bool is_digest_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) {
    return false;
  }
  const auto digest = Digest::parse(std::string(name).replace(dash, 1, ":"));
  return digest && digest->file_name() == name;
}

}  // namespace blobcheck::state
