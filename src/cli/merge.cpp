#include "report/merge.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "io/error.h"
#include "io/file.h"
#include "io/process.h"
#include "model/units.h"
#include "report/json_reader.h"

namespace blobcheck::cli {
namespace {

constexpr std::uint64_t kMaxReportBytes = 256 * kMiB;

Report read_report(const std::string& path) {
  const auto text = io::read_file_or_pipe(path, kMaxReportBytes);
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
    } catch (const io::Error& error) {
      errors.emplace_back(error.what());
    }
  }
  const bool has_none = reports.empty();
  Report merged = report::merge(std::move(reports));
  merged.version = BLOBCHECK_VERSION;
  if (has_none) {
    merged.started = io::nanoseconds_since_1970() / kNanosPerSecond;
  }
  merged.errors.insert(merged.errors.end(), errors.begin(), errors.end());
  return deliver(std::move(merged), options);
}

}  // namespace blobcheck::cli
