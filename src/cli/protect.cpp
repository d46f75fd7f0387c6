#include "operations/protect.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/repeated_options.h"
#include "cli/reported_call.h"

namespace blobcheck::cli {

int run(const ProtectCommand& command, Session& session) {
  operations::ProtectRequest request = command.request;
  prepare_for_advice(request.check, command.run);
  request.check.reading.needs_actual_digest = has_json(command.output);
  if (request.options.to) {
    request.repeated_options = {"--from", from_working_directory(*request.options.to).string()};
  }
  const auto protect = [&](const operations::Runtime& runtime, const operations::Call& call) {
    return operations::protect(runtime, request, call);
  };
  return print_report(call_and_write_reports(protect, command.run, command.output, session),
                      command.output);
}

}  // namespace blobcheck::cli
