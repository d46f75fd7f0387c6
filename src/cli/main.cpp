#include <algorithm>
#include <atomic>
#include <boost/nowide/args.hpp>
#include <cstdlib>
#include <exception>
#include <new>

#include "base/shell.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "operations/call.h"
#include "platform/open_gate.h"
#include "platform/process.h"
#include "platform/signals.h"
#include "platform/syncing.h"
#include "platform/terminal.h"
#include "setup/configuration.h"

namespace blobcheck::cli {
namespace {

using Arguments = std::span<const char* const>;

// Memory can also run out where no `catch` reaches, as in a destructor. The latest call counts.
void exit_if_memory_runs_out(int status) {
  static std::atomic<int> chosen_status;
  chosen_status = status;
  static const std::terminate_handler kEarlierHandler = std::set_terminate([] {
    try {
      if (const std::exception_ptr cause = std::current_exception()) {
        std::rethrow_exception(cause);
      }
    } catch (const std::bad_alloc&) {
      platform::print_aside(kOutOfMemory);
      std::_Exit(chosen_status);
    } catch (...) {
      kEarlierHandler();
    }
    kEarlierHandler();
  });
}

// The command line may be too wrong to parse, and a monitor must still not take that for damage.
bool asks_for_monitoring(Arguments arguments) {
  std::string_view previous;
  for (const std::string_view word : arguments) {
    if (word == "--format=monitoring" || (previous == "--format" && word == "monitoring")) {
      return true;
    }
    previous = word;
  }
  return false;
}

int refuse(const std::string& reason, Arguments arguments) {
  platform::end_on_interrupts();
  if (asks_for_monitoring(arguments)) {
    return print_report({.errors = {reason}}, {.format = "monitoring"});
  }
  complain(reason);
  platform::print_aside("See blobcheck --help.\n");
  return kExitUsage;
}

int parse_and_run(Arguments arguments, Session& session) {
  try {
    const std::optional<Options> options = parse_command_line(arguments, session);
    if (!options) {
      return 0;
    }
    if (options->command == Command::prestart && !options->strict) {
      exit_if_memory_runs_out(0);
    }
    return run_command(*options, session);
  } catch (const UsageError& error) {
    return refuse(error.what(), arguments);
  } catch (const setup::BadConfiguration& error) {
    return refuse(error.message(), arguments);
  } catch (const operations::BadRequest& error) {
    return refuse(error.message(), arguments);
  }
}

// A double-click passes no argument, and dropping directories on the program passes their paths.
// A scheduled task has a window of its own too, but names a command or an option, and must end.
void keep_own_window_open(Arguments arguments) {
  const auto is_dropped = [](const char* argument) { return Path(argument).is_absolute(); };
  if (platform::terminal_closes_on_exit() && std::ranges::all_of(arguments, is_dropped)) {
    platform::print_aside("\nPress Enter to close this window.\n");
    platform::read_line();
  }
}

}  // namespace
}  // namespace blobcheck::cli

int main(int argc, char** argv) {
  using namespace blobcheck;
  const boost::nowide::args as_utf8(argc, argv);  // Only on Windows does it change them.
  platform::name_process_blobcheck();
  platform::ignore_write_signals();
  platform::catch_mapping_faults();
  platform::forbid_downloads_of_placeholders();
  cli::exit_if_memory_runs_out(cli::kExitIncomplete);
  cli::Session session;
  int status = cli::kExitIncomplete;
  const cli::Arguments arguments(argv + std::min(argc, 1), argv + argc);
  try {
    platform::on_first_incomplete_sync(
        [](const std::string& warning) { cli::complain("warning: " + warning); });
    if (const auto path = platform::own_path_if_not_on_path(argc > 0 ? argv[0] : "")) {
      start_blobcheck_as(path->string());
    }
    status = cli::parse_and_run(arguments, session);
  } catch (const std::exception&) {
    cli::complain_of_current_exception();
  }
  cli::keep_own_window_open(arguments);
  // Work that returned from its hang would find the static objects destroyed.
  if (session.runtime && session.runtime->has_stuck_work()) {
    std::_Exit(status);
  }
  return status;
}
