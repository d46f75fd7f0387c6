#include "operations/quarantine.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "platform/file_info.h"
#include "platform/terminal.h"
#include "report/text.h"

namespace blobcheck::cli {
namespace {

using report::QuarantineVerb;

bool looks_like_digest(const Path& word) {
  const std::string& text = word.string();
  const std::string digits = lower_case(text.substr(text.find_last_of(":-") + 1));
  return digits.size() >= 8 && !word.has_parent_path() &&
         digits.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// With no STORE, the first operand is a DIGEST.
operations::QuarantineRequest quarantine_request(const Options& options) {
  operations::QuarantineRequest request{options.request.stores, options.operands};
  request.configured = options.configured_paths;
  request.older_than = options.older_than;
  request.is_for_purge = options.command == Command::quarantine_purge;
  if (options.operands.empty()) {
    return request;
  }
  const Path first = options.operands.front();
  if (looks_like_digest(first) && (request.stores.all || !platform::info_if_known(first))) {
    return request;
  }
  if (request.stores.all) {
    throw UsageError(kAllExcludesStore);
  }
  request.stores.paths = {first};
  request.digests.erase(request.digests.begin());
  return request;
}

int print_outcome(const QuarantineReport& outcome, QuarantineVerb verb) {
  const std::vector<std::string> errors = report::errors_of(outcome, verb);
  std::for_each(errors.begin(), errors.end(), complain);
  if (!outcome.warning.empty()) {
    complain("warning: " + outcome.warning);
  }
  platform::print(report::to_text(outcome, verb));
  return errors.empty() ? 0 : 1;
}

// Returns what the user agrees to lose, which may be nothing. Throws Failure if they decline.
QuarantineReport ask_before_purging(QuarantineReport listed, bool spans_stores) {
  std::erase_if(listed.stores, [&](const QuarantineListing& store) {
    return store.entries.empty() && (store.unfinished_repairs.empty() || !listed.errors.empty());
  });
  // The purge itself will refuse these, and say why.
  if ((listed.stores.size() > 1 && !spans_stores) ||
      (listed.stores.empty() && !listed.errors.empty())) {
    return {};
  }
  if (!platform::is_terminal(platform::Channel::input)) {
    throw Failure(
        "purge deletes files permanently, and there is no terminal to confirm on; add --yes to "
        "delete them");
  }
  if (listed.stores.empty()) {
    return {};
  }
  QuarantineListing together;
  for (const QuarantineListing& listing : listed.stores) {
    platform::print(report::entries_text(listing));
    together.entries.insert(together.entries.end(), listing.entries.begin(), listing.entries.end());
  }
  platform::print_aside(report::purge_question(together));
  const std::string answer = lower_case(trimmed(platform::read_line().value_or("")));
  if (answer != "y" && answer != "yes") {
    throw Failure("nothing was deleted");
  }
  return listed;
}

}  // namespace

int run_quarantine(const Options& options, Session& session) {
  const operations::Runtime& runtime = make_runtime(options, session);
  const operations::QuarantineRequest request = quarantine_request(options);
  try {
    if (options.command == Command::quarantine_list) {
      return print_outcome(operations::list_quarantine(runtime, request), QuarantineVerb::list);
    }
    if (options.command == Command::quarantine_restore) {
      return print_outcome(operations::restore_from_quarantine(runtime, request),
                           QuarantineVerb::restore);
    }
    std::optional<QuarantineReport> agreed;
    if (!options.yes) {
      agreed =
          ask_before_purging(operations::list_quarantine(runtime, request), request.stores.all);
    }
    return print_outcome(operations::purge_quarantine(runtime, request, agreed),
                         QuarantineVerb::purge);
  } catch (const Failure&) {
    complain_of_current_exception();
    return 1;
  }
}

}  // namespace blobcheck::cli
