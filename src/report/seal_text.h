#pragma once

#include <string>
#include <vector>

#include "domain/seal.h"

namespace blobcheck::report {

// Whole lines, safe for a terminal.
std::string to_text(const SealReport& report);

// A sentence for each thing that went wrong or is suspect. Not escaped yet.
std::vector<std::string> complaints_of(const SealReport& report);

}  // namespace blobcheck::report
