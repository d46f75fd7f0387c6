#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/options.h"
#include "domain/report.h"

namespace blobcheck::cli {

// What --format takes.
std::vector<std::string> format_names();
// What the name of a --report may end in.
std::vector<std::string> report_suffixes();

// Writes and prints the report as the options ask, and gives the exit status.
int deliver(Report report, const Options& options);

// One line on standard error.
void complain(std::string_view message);

}  // namespace blobcheck::cli
