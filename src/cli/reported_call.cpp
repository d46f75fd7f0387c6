#include "cli/reported_call.h"

#include "cli/output.h"
#include "cli/progress_bar.h"
#include "platform/signals.h"
#include "state/store_state.h"

namespace blobcheck::cli {
namespace {

std::optional<Path> state_directory_for(const RunOptions& run) {
  if (run.no_state) {
    return std::nullopt;
  }
  return run.state_dir.empty() ? state::default_state_directory() : Path(run.state_dir);
}

}  // namespace

const operations::Runtime& make_runtime(const RunOptions& run, Session& session) {
  return session.runtime.emplace(
      operations::Runtime::Parts{.state_directory = state_directory_for(run)});
}

void call_with_progress(
    const std::function<void(const operations::Runtime&, const operations::Call&)>& call,
    const RunOptions& run, bool quiet, Session& session) {
  const operations::Runtime& runtime = make_runtime(run, session);
  {
    ProgressBar bar;
    call(runtime, {session.stop, run.deadline, quiet ? nullptr : &bar});
  }
  // A signal must either end a write that hangs, or have come in time to put a limit on it.
  platform::end_on_interrupts();
}

Report call_and_write_reports(const Operation& operation, const RunOptions& run,
                              const OutputOptions& output, Session& session) {
  Report report;
  call_with_progress(
      [&](const auto& runtime, const auto& call) { report = operation(runtime, call); }, run,
      output.quiet, session);
  if (run.deadline || session.stop.stop_requested()) {
    write_reports(report, output.report_files, [&](ReportFile file) {
      publish_report_in_time(std::move(file), *session.runtime);
    });
  } else {
    write_reports(report, output.report_files);
  }
  return report;
}

}  // namespace blobcheck::cli
