#pragma once

#include <string>

#include "domain/report.h"

namespace blobcheck::report {

// What a monitoring plugin prints: a status line with performance data, then details.
std::string to_monitoring(const Report& report);

}  // namespace blobcheck::report
