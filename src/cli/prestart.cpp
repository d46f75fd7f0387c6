#include "cli/commands.h"
#include "cli/output.h"

namespace blobcheck::cli {

// systemd gives a start 90 s.
constexpr std::chrono::seconds kPrestartDeadline{60};

// A failing hook would keep the server down, and a pull needs it up. So only --strict may fail.
int run_prestart(const Options& options) {
  Options check = options;
  check.quick = true;
  if (options.strict) {
    return run_check(check);
  }
  check.deadline = options.deadline.value_or(kPrestartDeadline);
  try {
    run_check(check);
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return 0;
}

}  // namespace blobcheck::cli
