#include "cli/commands.h"
#include "cli/output.h"
#include "platform/signals.h"

namespace blobcheck::cli {
namespace {

// systemd gives a start 90 s.
constexpr std::chrono::seconds kPrestartDeadline{60};
// A log that nobody reads blocks its writer.
constexpr std::chrono::seconds kTimeToPrint{5};

Report run_hook(const PrestartCommand& hook, Session& session) {
  const CheckCommand& check = hook.check;
  return hook.repairs ? repair_and_write_reports(
                            {{check.request, hook.repair}, check.run, check.output}, session)
                      : check_and_write_reports(check, session);
}

int run_strictly(const PrestartCommand& hook, Session& session) {
  const CheckCommand& check = hook.check;
  Report report = run_hook(hook, session);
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
  PrestartCommand hook = command;
  CheckCommand& check = hook.check;
  check.request.is_unattended = true;
  check.request.reading.quick = true;
  if (command.strict) {
    return run_strictly(hook, session);
  }
  check.run.deadline = check.run.deadline.value_or(kPrestartDeadline);
  try {
    Report report = run_hook(hook, session);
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
