#include "cli/commands.h"
#include "cli/output.h"
#include "platform/signals.h"

namespace blobcheck::cli {
namespace {

// systemd gives a start 90 s.
constexpr std::chrono::seconds kPrestartDeadline{60};
// A log that nobody reads blocks its writer.
constexpr std::chrono::seconds kTimeToPrint{5};

int run_strictly(const CheckCommand& check, Session& session) {
  Report report = check_and_write_reports(check, session);
  if (check.run.deadline) {
    const bool is_damaged = report.verdict() == Verdict::damaged;
    platform::exit_after(
        kTimeToPrint,
        exit_status(is_damaged ? Verdict::damaged : Verdict::incomplete, check.output));
  }
  return print_report(std::move(report), check.output);
}

}  // namespace

// A failing hook would keep the server down, and a pull needs it up. So only --strict may fail.
int run(const PrestartCommand& command, Session& session) {
  CheckCommand check = command.check;
  check.request.reading.quick = true;
  if (command.strict) {
    return run_strictly(check, session);
  }
  check.run.deadline = check.run.deadline.value_or(kPrestartDeadline);
  try {
    Report report = check_and_write_reports(check, session);
    platform::exit_after(kTimeToPrint, 0);
    print_report(std::move(report), check.output);
  } catch (const operations::BadRequest&) {
    platform::exit_after(kTimeToPrint, kExitUsage);
    throw;
  } catch (const std::exception&) {
    platform::exit_after(kTimeToPrint, 0);
    complain_of_current_exception();
  }
  return 0;
}

}  // namespace blobcheck::cli
