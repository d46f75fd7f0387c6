#include "cli/reported_call.h"

#include "cli/output.h"
#include "cli/progress_bar.h"
#include "platform/signals.h"
#include "state/store_state.h"

namespace blobcheck::cli {
namespace {

std::optional<Path> state_folder_for(const RunOptions& run) {
  if (run.no_state) {
    return std::nullopt;
  }
  return run.state_dir.empty() ? state::default_state_folder() : Path(run.state_dir);
}

}  // namespace

Report call_and_write_reports(const Operation& operation, const RunOptions& run,
                              const OutputOptions& output, Session& session) {
  const operations::Runtime& runtime =
      session.runtime.emplace(operations::Runtime::Parts{.state_folder = state_folder_for(run)});
  Report report;
  {
    ProgressBar bar;
    const bool shows_bar = !output.quiet && ProgressBar::can_be_shown();
    report = operation(runtime, {session.stop, run.deadline, shows_bar ? &bar : nullptr});
  }
  // A signal must either end a write that hangs, or have come in time to put a limit on it.
  platform::end_on_interrupts();
  if (run.deadline || session.stop.stop_requested()) {
    write_reports(report, output.report_files,
                  [&](ReportFile file) { publish_report_in_time(std::move(file), runtime); });
  } else {
    write_reports(report, output.report_files);
  }
  return report;
}

}  // namespace blobcheck::cli
