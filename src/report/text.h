#pragma once

#include <string>

#include "domain/report.h"

namespace blobcheck::report {

constexpr std::size_t kWidestProse = 96;

// Prose is wrapped to `width` columns. Commands and paths are not, so that they can be copied.
std::string to_text(const Report& report, bool with_colour, std::size_t width = kWidestProse);

}  // namespace blobcheck::report
