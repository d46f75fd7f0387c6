#include "operations/quarantine.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "domain/messages/calls.h"
#include "platform/file_info.h"
#include "platform/terminal.h"
#include "report/quarantine_text.h"

namespace blobcheck::cli {
namespace {

using report::QuarantineVerb;

bool looks_like_digest(const Path& word) {
  const std::string& text = word.string();
  const std::string digits = lower_case(text.substr(text.find_last_of(":-") + 1));
  return digits.size() >= 8 && !word.has_parent_path() &&
         digits.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// With no STORE, the first DIGEST stands in its place.
operations::QuarantineRequest request_of(const QuarantineCommand& command) {
  operations::QuarantineRequest request = command.request;
  if (!command.store_or_digest) {
    return request;
  }
  const Path& word = *command.store_or_digest;
  if (looks_like_digest(word) && (request.stores.all || !platform::info_if_known(word))) {
    request.digests.insert(request.digests.begin(), word.string());
  } else if (request.stores.all) {
    throw UsageError("STORE excludes --all");
  } else {
    request.stores.paths = {word};
  }
  return request;
}

int tell(const QuarantineReport& outcome, QuarantineVerb verb) {
  const std::vector<std::string> errors = report::errors_of(outcome, verb);
  std::for_each(errors.begin(), errors.end(), complain);
  platform::print(report::to_text(outcome, verb));
  return errors.empty() ? 0 : 1;
}

// Gives what the user agrees to lose, which may be nothing. Throws Failure if they decline.
QuarantineReport ask_before_purging(QuarantineReport listed) {
  std::erase_if(listed.stores, [&](const QuarantineListing& store) {
    return store.entries.empty() && (store.unfinished_repairs.empty() || !listed.errors.empty());
  });
  // The purge itself will refuse these, and say why.
  if (listed.stores.size() > 1 || (listed.stores.empty() && !listed.errors.empty())) {
    return {};
  }
  if (!platform::is_terminal(platform::Channel::input)) {
    throw Failure(about_calls::Plain::purge_needs_yes);
  }
  if (listed.stores.empty()) {
    return {};
  }
  platform::print(report::entries_text(listed.stores.front()));
  platform::print_aside(report::purge_question(listed.stores.front()));
  const std::string answer = lower_case(trimmed(platform::read_line().value_or("")));
  if (answer != "y" && answer != "yes") {
    throw Failure(about_calls::Plain::purge_was_declined);
  }
  return listed;
}

}  // namespace

int run(const QuarantineCommand& command, Session& session) {
  const operations::Runtime& runtime = session.runtime.emplace(operations::Runtime::Parts());
  const operations::QuarantineRequest request = request_of(command);
  try {
    if (command.verb == QuarantineVerb::list) {
      return tell(operations::list_quarantine(runtime, request), command.verb);
    }
    if (command.verb == QuarantineVerb::restore) {
      return tell(operations::restore_from_quarantine(runtime, request), command.verb);
    }
    std::optional<QuarantineReport> agreed;
    if (!command.yes) {
      agreed = ask_before_purging(operations::list_quarantine(runtime, request));
    }
    return tell(operations::purge_quarantine(runtime, request, agreed), command.verb);
  } catch (const Failure&) {
    complain_of_current_exception();
    return 1;
  }
}

}  // namespace blobcheck::cli
