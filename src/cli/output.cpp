#include "cli/output.h"

#include "io/error.h"
#include "io/terminal.h"
#include "model/escape.h"
#include "report/json.h"
#include "report/text.h"

namespace blobcheck::cli {
namespace {

int exit_status(Verdict verdict) {
  if (verdict == Verdict::incomplete) {
    return kExitIncomplete;
  }
  return verdict == Verdict::damaged ? 1 : 0;
}

}  // namespace

void complain(std::string_view message) {
  io::print_aside("blobcheck: " + printable(message) + '\n');
}

int deliver(Report report, const Options& options) {
  for (const std::string& warning : report.warnings) {
    complain("warning: " + warning);
  }
  try {
    io::print(options.format == "json"
                  ? report::to_json(report)
                  : report::to_text(report, io::wants_colour(io::Channel::output)));
  } catch (const io::Error& error) {
    complain(error.what());
    report.errors.emplace_back(error.what());
  }
  return exit_status(report.verdict());
}

}  // namespace blobcheck::cli
