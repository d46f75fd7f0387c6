#include "operations/repair.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/repeated_options.h"
#include "cli/reported_call.h"

namespace blobcheck::cli {

Report repair_and_write_reports(const RepairCommand& command, Session& session) {
  operations::RepairRequest request = command.request;
  prepare_for_advice(request.check, command.run);
  request.check.reading.needs_actual_digest = has_json(command.output) && !request.options.in_place;
  // A hook must not wait for the network, but whoever reads its advice may.
  repair::RepairOptions advised = request.options;
  advised.offline = advised.offline && !request.check.is_unattended;
  request.repeated_options = options_to_repeat(advised);
  const auto repair = [&](const operations::Runtime& runtime, const operations::Call& call) {
    return operations::repair(runtime, request, call);
  };
  return call_and_write_reports(repair, command.run, command.output, session);
}

int run(const RepairCommand& command, Session& session) {
  return print_report(repair_and_write_reports(command, session), command.output);
}

}  // namespace blobcheck::cli
