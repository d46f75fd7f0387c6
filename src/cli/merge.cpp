#include "report/merge/merge.h"

#include <fmt/core.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "domain/failure.h"
#include "domain/messages/calls.h"
#include "platform/file.h"
#include "platform/process.h"
#include "report/json_reader.h"
#include "report/merge/latest.h"

namespace blobcheck::cli {
namespace {

constexpr std::uint64_t kMaxReportBytes = 256 * kMiB;

Report read_report(const Path& path) {
  const auto text = platform::read_file_or_pipe(path, kMaxReportBytes);
  if (!text) {
    throw report::NotAReport(
        fmt::format("it is larger than the limit of {} MiB", kMaxReportBytes / kMiB));
  }
  return report::from_json(*text);
}

}  // namespace

int run(const MergeCommand& command, Session& /*session*/) {
  std::vector<Report> reports;
  std::vector<Message> errors;
  for (const Path& path : command.reports) {
    try {
      reports.push_back(read_report(path));
    } catch (const report::NotAReport& error) {
      errors.emplace_back(about_calls::NoReport{path, error.what()});
    } catch (const Failure& failure) {
      errors.push_back(failure.message());
    }
  }
  // With no store at all, the time is that of this run.
  reports.push_back({.started = platform::nanoseconds_since_1970() / kNanosPerSecond,
                     .errors = std::move(errors)});
  Report merged = report::merge(std::move(reports));
  merged.version = BLOBCHECK_VERSION;
  const std::vector<std::string> dropped = report::dropped_damage_warnings(merged);
  write_reports(merged, command.output.report_files);
  const int status = print_report(std::move(merged), command.output);
  // --quiet hides the warnings of a clean report, but this one may be clean only for want of these.
  if (command.output.quiet && status == 0) {
    for (const std::string& warning : dropped) {
      complain("warning: " + warning);
    }
  }
  return status;
}

}  // namespace blobcheck::cli
