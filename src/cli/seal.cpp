#include "operations/seal.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/reported_call.h"
#include "platform/terminal.h"
#include "report/seal_text.h"

namespace blobcheck::cli {

int run(const SealCommand& command, Session& session) {
  SealReport outcome;
  const auto seal = [&](const operations::Runtime& runtime, const operations::Call& call) {
    outcome = operations::seal(runtime, command.request, call);
  };
  try {
    call_with_progress(seal, command.run, command.quiet, session);
    std::ranges::for_each(report::complaints_of(outcome), complain);
    if (!command.quiet) {
      platform::print(report::to_text(outcome));
    }
  } catch (const std::exception&) {
    complain_of_current_exception();
    return 1;
  }
  return outcome.is_complete() ? 0 : 1;
}

}  // namespace blobcheck::cli
