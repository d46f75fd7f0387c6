#pragma once

#include <string>

#include "domain/report.h"

namespace blobcheck::report {

// One page that needs no script and no network.
std::string to_html(const Report& report);

}  // namespace blobcheck::report
