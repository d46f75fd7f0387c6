#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "io/process.h"
#include "io/terminal.h"

namespace blobcheck::cli {
namespace {

int run(const Options& options) {
  switch (options.command) {
    case Command::check:
      return run_check(options);
    case Command::repair:
      return run_repair(options);
    case Command::quarantine_list:
    case Command::quarantine_restore:
    case Command::quarantine_purge:
      return run_quarantine(options);
  }
  return kExitUsage;
}

}  // namespace
}  // namespace blobcheck::cli

int main(int argc, char** argv) {
  using namespace blobcheck;
  io::ignore_write_signals();
  try {
    const auto options = cli::parse_command_line({argv + std::min(argc, 1), argv + argc});
    return options ? cli::run(*options) : 0;
  } catch (const cli::UsageError& error) {
    cli::complain(error.what());
    io::print_aside("See blobcheck --help.\n");
    return cli::kExitUsage;
  } catch (const std::exception& error) {
    cli::complain(error.what());
    return cli::kExitIncomplete;
  }
}
