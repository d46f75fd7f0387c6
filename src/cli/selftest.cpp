#include "selftest/selftest.h"

#include "base/escape.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/terminal.h"

namespace blobcheck::cli {

int run(const SelftestCommand& command, Session& session) {
  const operations::Runtime& runtime = session.runtime.emplace(operations::Runtime::Parts());
  try {
    const selftest::Setup setup{.directory = platform::absolute_path(
                                    command.directory.value_or(platform::temporary_directory())),
                                .jobs = command.reading.jobs,
                                .kernel = command.reading.kernel,
                                .stop = session.stop};
    const auto tell = [](const std::string& line) { platform::print(printable(line) + '\n'); };
    return selftest::run_trials(runtime, selftest::all_trials(), setup, tell) ? 0 : 1;
  } catch (const Stopped&) {
    complain("the selftest was interrupted");
  } catch (const std::exception&) {
    complain_of_current_exception();
  }
  return 1;
}

}  // namespace blobcheck::cli
