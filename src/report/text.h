#pragma once

#include <string>

#include "domain/report.h"

namespace blobcheck::report {

std::string to_text(const Report& report, bool with_colour);

}  // namespace blobcheck::report
