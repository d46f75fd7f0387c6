#pragma once

#include <string_view>

#include "cli/options.h"
#include "model/report.h"

namespace blobcheck::cli {

// Prints the report as the options ask, and gives the exit status.
int deliver(Report report, const Options& options);

// One line on standard error.
void complain(std::string_view message);

}  // namespace blobcheck::cli
