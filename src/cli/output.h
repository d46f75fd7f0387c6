#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/options.h"
#include "cli/report_file.h"
#include "domain/report.h"

namespace blobcheck::cli {

// What --format takes.
std::vector<std::string> format_names();
// What the name of a --report may end in.
std::vector<std::string> report_suffixes();

// The width to wrap prose to on standard output.
std::size_t output_width();

// Only JSON has the digest of a damaged blob, which takes long to find.
bool has_json(const OutputOptions& options);

using Publish = std::function<void(ReportFile)>;

// Adds an error to the report for each file that cannot be written.
void write_reports(Report& report, std::vector<Path> paths,
                   const Publish& publish = publish_report);

// Prints the report as the options ask, and returns the exit status.
int print_report(Report report, const OutputOptions& options);
int exit_status(Verdict verdict, const OutputOptions& options);

// A whole line, so that printing it takes no memory.
constexpr std::string_view kOutOfMemory =
    "blobcheck: there is not enough memory to finish; free some, raise the memory limit, or try "
    "--jobs 1\n";

// One line on standard error.
void complain(std::string_view message);
// The same, from within a `catch`.
void complain_of_current_exception();

}  // namespace blobcheck::cli
