#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "platform/process.h"
#include "platform/terminal.h"

namespace blobcheck::cli {
namespace {

int run(const Options& options) {
  switch (options.command) {
    case Command::check:
      return run_check(options);
    case Command::repair:
      return run_repair(options);
    case Command::prestart:
      return run_prestart(options);
    case Command::merge:
      return run_merge(options);
    case Command::selftest:
      return run_selftest(options);
    case Command::quarantine_list:
    case Command::quarantine_restore:
    case Command::quarantine_purge:
      return run_quarantine(options);
  }
  return kExitUsage;
}

// The command line may be too wrong to parse, and a monitor must still not take that for damage.
bool asks_for_monitoring(std::span<const char* const> arguments) {
  std::string_view previous;
  for (const std::string_view word : arguments) {
    if (word == "--format=monitoring" || (previous == "--format" && word == "monitoring")) {
      return true;
    }
    previous = word;
  }
  return false;
}

int refuse(const UsageError& error, std::span<const char* const> arguments) {
  if (asks_for_monitoring(arguments)) {
    return deliver({.errors = {error.what()}}, {.format = "monitoring"});
  }
  complain(error.what());
  platform::print_aside("See blobcheck --help.\n");
  return kExitUsage;
}

}  // namespace
}  // namespace blobcheck::cli

int main(int argc, char** argv) {
  using namespace blobcheck;
  platform::ignore_write_signals();
  const std::span<const char* const> arguments(argv + std::min(argc, 1), argv + argc);
  try {
    const auto options = cli::parse_command_line(arguments);
    return options ? cli::run(*options) : 0;
  } catch (const cli::UsageError& error) {
    return cli::refuse(error, arguments);
  } catch (const std::exception& error) {
    cli::complain(error.what());
    return cli::kExitIncomplete;
  }
}
