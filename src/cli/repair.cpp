#include "operations/repair.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/repeated_options.h"
#include "cli/reported_call.h"

namespace blobcheck::cli {

int run(const RepairCommand& command, Session& session) {
  operations::RepairRequest request = command.request;
  request.check.repeated_options = options_to_repeat(request.check, command.run);
  request.repeated_options = options_to_repeat(request.options);
  const auto repair = [&](const operations::Runtime& runtime, const operations::Call& call) {
    return operations::repair(runtime, request, call);
  };
  return print_report(call_and_write_reports(repair, command.run, command.output, session),
                      command.output);
}

}  // namespace blobcheck::cli
