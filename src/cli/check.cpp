#include "operations/check.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/repeated_options.h"
#include "cli/reported_call.h"
#include "platform/limits.h"

namespace blobcheck::cli {

Report check_and_write_reports(const CheckCommand& command, Session& session) {
  operations::CheckRequest request = command.request;
  prepare_for_advice(request, command.run);
  request.reading.needs_actual_digest = has_json(command.output);
  const auto check = [&](const operations::Runtime& runtime, const operations::Call& call) {
    return operations::check(runtime, request, call);
  };
  return call_and_write_reports(check, command.run, command.output, session);
}

int run(const CheckCommand& command, Session& session) {
  platform::prefer_fewer_requests_for_memory();
  return print_report(check_and_write_reports(command, session), command.output);
}

}  // namespace blobcheck::cli
