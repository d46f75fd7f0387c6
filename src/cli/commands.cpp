#include "cli/commands.h"

#include <fmt/core.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "operations/check.h"
#include "operations/copy.h"
#include "operations/seal.h"
#include "platform/file.h"
#include "platform/limits.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/signals.h"
#include "platform/terminal.h"
#include "report/json.h"
#include "report/merge/merge.h"
#include "report/text.h"
#include "selftest/selftest.h"
#include "state/store_state.h"

namespace blobcheck::cli {
namespace {

// systemd gives a service 90 s to start.
constexpr std::chrono::seconds kPrestartDeadline{60};
// A log that nobody reads blocks its writer.
constexpr std::chrono::seconds kTimeToPrint{5};
constexpr std::uint64_t kMaxReportBytes = 256 * kMiB;

// Afterwards, SIGINT and SIGTERM end the process again.
void call_with_progress(
    const Options& options, Session& session,
    const std::function<void(const operations::Runtime&, const operations::Call&)>& operation) {
  const operations::Runtime& runtime = make_runtime(options, session);
  {
    ProgressBar bar;
    operation(runtime, {session.stop, options.deadline, options.output.quiet ? nullptr : &bar});
  }
  // A signal must either end a write that hangs, or have come in time to put a limit on it.
  platform::end_on_interrupts();
}

// Runs a check, a repair or `protect`, and writes each --report.
Report check_and_write_reports(const Options& options, Session& session) {
  const operations::Request request = request_of(options);
  Report report;
  call_with_progress(options, session, [&](const auto& runtime, const auto& call) {
    if (options.command == Command::repair || request.repairs) {
      report = operations::repair(runtime, request, call);
    } else if (options.command == Command::protect) {
      report = operations::protect(runtime, request, call);
    } else {
      report = operations::check(runtime, request, call);
    }
  });
  if (options.deadline || session.stop.stop_requested()) {
    write_reports(report, options.output.report_files, [&](ReportFile file) {
      publish_report_in_time(std::move(file), *session.runtime);
    });
  } else {
    write_reports(report, options.output.report_files);
  }
  return report;
}

// A failing hook would keep the server down, and a pull needs it up. So only --strict may fail.
int run_prestart(Options options, Session& session) {
  options.request.is_unattended = true;
  options.request.reading.quick = true;
  if (options.strict) {
    Report report = check_and_write_reports(options, session);
    if (options.deadline) {
      const bool is_damaged = report.verdict() == Verdict::damaged;
      platform::exit_after(
          kTimeToPrint,
          exit_status(is_damaged ? Verdict::damaged : Verdict::incomplete, options.output));
    }
    return print_report(std::move(report), options.output);
  }
  options.deadline = options.deadline.value_or(kPrestartDeadline);
  try {
    Report report = check_and_write_reports(options, session);
    platform::exit_after(kTimeToPrint, 0);
    print_report(std::move(report), options.output);
  } catch (const operations::BadRequest&) {
    platform::exit_after(kTimeToPrint, kExitUsage);
    throw;
  } catch (const std::exception&) {
    platform::exit_after(kTimeToPrint, 0);
    complain_of_current_exception();
  }
  return 0;
}

// One for each directory, and one for all the files that are named in a directory.
std::vector<operations::SealRequest> seal_requests(const Options& options) {
  const operations::SealRequest common{.update = options.update,
                                       .reading = options.request.reading,
                                       .force = options.force,
                                       .publishers = options.request.publishers};
  std::vector<operations::SealRequest> requests;
  for (const std::string& operand : options.operands) {
    const Path path(operand);
    const bool is_file = !platform::is_directory(path) && platform::info_if_known(path);
    const Path directory = is_file ? platform::absolute_path(path).parent_path() : path;
    if (!is_file || requests.empty() || requests.back().only.empty() ||
        requests.back().directory != directory) {
      requests.emplace_back(common).directory = directory;
    }
    if (is_file) {
      requests.back().only.insert(path.filename().string());
    }
  }
  return requests;
}

int run_seal(const Options& options, Session& session) {
  std::vector<SealReport> outcomes;
  try {
    const std::vector<operations::SealRequest> requests = seal_requests(options);
    call_with_progress(options, session, [&](const auto& runtime, const auto& call) {
      for (const operations::SealRequest& request : requests) {
        outcomes.push_back(operations::seal(runtime, request, call));
      }
    });
    for (const SealReport& outcome : outcomes) {
      std::ranges::for_each(report::complaints_of(outcome), complain);
      if (!options.output.quiet) {
        platform::print(report::to_text(outcome));
      }
    }
  } catch (const std::exception&) {
    complain_of_current_exception();
    return 1;
  }
  return std::ranges::all_of(outcomes, &SealReport::is_complete) ? 0 : 1;
}

int run_copy(const Options& options, Session& session) {
  const operations::CopyRequest request{.source = options.operands[0],
                                        .destination = options.operands[1],
                                        .models = options.request.models,
                                        .replaces = options.replace,
                                        .dry_run = options.request.repair.dry_run,
                                        .ignores_absent = options.request.ignores_absent,
                                        .reading = options.request.reading};
  try {
    CopyReport outcome;
    call_with_progress(options, session, [&](const auto& runtime, const auto& call) {
      outcome = operations::copy(runtime, request, call);
    });
    std::ranges::for_each(report::complaints_of(outcome), complain);
    if (!options.output.quiet || !outcome.is_complete()) {
      platform::print(report::to_text(outcome));
    }
    return outcome.is_complete() ? 0 : 1;
  } catch (const operations::BadRequest&) {
    throw;
  } catch (const std::exception&) {
    complain_of_current_exception();
    return 1;
  }
}

Report read_report(const Path& path) {
  const auto text = platform::read_file_or_pipe(path, kMaxReportBytes);
  if (!text) {
    throw report::NotAReport(
        fmt::format("it is larger than the limit of {} MiB", kMaxReportBytes / kMiB));
  }
  return report::from_json(*text);
}

int run_merge(const Options& options) {
  std::vector<Report> reports;
  // It carries the errors, and gives the time if no report has a store.
  Report this_run{.started = platform::nanoseconds_since_1970() / kNanosPerSecond};
  for (const std::string& path : options.operands) {
    try {
      reports.push_back(read_report(path));
    } catch (const report::NotAReport& error) {
      this_run.errors.emplace_back(
          fmt::format("{} is not a blobcheck report: {}", path, error.what()));
    } catch (const Failure& failure) {
      this_run.errors.push_back(failure.message());
    }
  }
  reports.push_back(std::move(this_run));
  Report merged = report::merge(std::move(reports));
  merged.version = BLOBCHECK_VERSION;
  const std::vector<std::string> dropped = report::dropped_damage_warnings(merged);
  write_reports(merged, options.output.report_files);
  const int status = print_report(std::move(merged), options.output);
  // --quiet hides the warnings of a clean report, but these say that it may not really be clean.
  if (options.output.quiet && status == 0) {
    for (const std::string& warning : dropped) {
      complain("warning: " + warning);
    }
  }
  return status;
}

int run_selftest(const Options& options, Session& session) {
  const operations::Runtime& runtime = session.runtime.emplace(operations::Runtime::Parts());
  try {
    const Path directory =
        options.operands.empty() ? platform::temporary_directory() : Path(options.operands[0]);
    const selftest::Setup setup{.directory = platform::absolute_path(directory),
                                .jobs = options.request.reading.jobs,
                                .kernel = options.request.reading.kernel,
                                .stop = session.stop};
    const auto print = [](const std::string& line) { platform::print(printable(line) + '\n'); };
    return selftest::run_trials(runtime, selftest::all_trials(), setup, print) ? 0 : 1;
  } catch (const Stopped&) {
    complain("the selftest was interrupted");
  } catch (const std::exception&) {
    complain_of_current_exception();
  }
  return 1;
}

}  // namespace

const operations::Runtime& make_runtime(const Options& options, Session& session) {
  std::optional<Path> directory;
  if (!options.no_state) {
    directory =
        options.state_dir.empty() ? state::default_state_directory() : Path(options.state_dir);
  }
  return session.runtime.emplace(operations::Runtime::Parts{.state_directory = directory});
}

int run_command(const Options& options, Session& session) {
  // These have no report to finish, so a signal may simply end them.
  if (options.command == Command::setup) {
    return run_setup(options);
  }
  if (options.command == Command::merge) {
    return run_merge(options);
  }
  if (options.command == Command::status) {
    return run_status(options, session);
  }
  if (options.command == Command::quarantine_list ||
      options.command == Command::quarantine_restore ||
      options.command == Command::quarantine_purge) {
    return run_quarantine(options, session);
  }
  session.stop = platform::stop_on_interrupts();
  switch (options.command) {
    case Command::prestart:
      return run_prestart(options, session);
    case Command::watch:
      return run_watch(options, session);
    case Command::seal:
      return run_seal(options, session);
    case Command::copy:
      return run_copy(options, session);
    case Command::selftest:
      return run_selftest(options, session);
    case Command::check:
      platform::prefer_fewer_requests_for_memory();
      [[fallthrough]];
    default:
      return print_report(check_and_write_reports(options, session), options.output);
  }
}

}  // namespace blobcheck::cli
