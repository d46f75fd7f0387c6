#include "report/merge.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "platform/error.h"
#include "platform/file.h"
#include "platform/process.h"
#include "base/units.h"
#include "report/json_reader.h"
#include "report/merge_latest.h"

namespace blobcheck::cli {
namespace {

constexpr std::uint64_t kMaxReportBytes = 256 * kMiB;

Report read_report(const std::string& path) {
  const auto text = platform::read_file_or_pipe(path, kMaxReportBytes);
  if (!text) {
    throw report::NotAReport(
        fmt::format("it is larger than the limit of {} MiB", kMaxReportBytes / kMiB));
  }
  return report::from_json(*text);
}

}  // namespace

int run_merge(const Options& options) {
  std::vector<Report> reports;
  std::vector<std::string> errors;
  for (const std::string& path : options.reports_to_merge) {
    try {
      reports.push_back(read_report(path));
    } catch (const report::NotAReport& error) {
      errors.push_back(fmt::format("{} is no blobcheck report: {}", path, error.what()));
    } catch (const platform::Error& error) {
      errors.emplace_back(error.what());
    }
  }
  // With no store at all, the time is that of this run.
  reports.push_back(
      {.started = platform::nanoseconds_since_1970() / kNanosPerSecond, .errors = std::move(errors)});
  Report merged = report::merge(std::move(reports));
  merged.version = BLOBCHECK_VERSION;
  const std::vector<std::string> dropped = report::dropped_damage_warnings(merged);
  const int status = deliver(std::move(merged), options);
  // --quiet hides the warnings of a clean report, but this one may be clean only for want of these.
  if (options.quiet && status == 0) {
    for (const std::string& warning : dropped) {
      complain("warning: " + warning);
    }
  }
  return status;
}

}  // namespace blobcheck::cli
