#include "operations/status.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "platform/process.h"
#include "platform/terminal.h"
#include "report/status.h"

namespace blobcheck::cli {

int run_status(const Options& options, Session& session) {
  operations::StatusRequest request{.configured = options.configured_paths,
                                    .repeated_options = request_of(options).repeated_options};
  // Whoever names a state directory asks about that one alone.
  if (options.state_dir.empty() && !platform::environment("BLOBCHECK_STATE_DIR")) {
    request.state_of_service = platform::system_state_directory() / "blobcheck";
  }
  const Status status = operations::status(make_runtime(options, session), request);
  for (const std::string& warning : status.warnings) {
    complain("warning: " + warning);
  }
  platform::print(options.output.format == "json"
                      ? report::to_json(status)
                      : report::to_text(status, platform::wants_colour(platform::Channel::output)));
  return exit_status(status.verdict, options.output);
}

}  // namespace blobcheck::cli
