#pragma once

#include <string>

#include "domain/finding.h"

namespace blobcheck::report::html {

// Whose file it is, what is wrong with it, and a map of where.
std::string finding_card(const Finding& finding);

}  // namespace blobcheck::report::html
