#pragma once

#include <string>

#include "model/report.h"

namespace blobcheck::report {

std::string to_text(const Report& report, bool with_colour);

}  // namespace blobcheck::report
