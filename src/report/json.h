#pragma once

#include <string>

#include "domain/report.h"

namespace blobcheck::report {

constexpr int kSchemaVersion = 1;

std::string to_json(const Report& report);

}  // namespace blobcheck::report
