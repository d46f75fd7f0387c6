#include "repair/store_repair.h"

#include "operations/store_run.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "platform/error.h"
#include "platform/paths.h"

namespace blobcheck::cli {
namespace {

repair::RepairOptions repair_options_of(const Options& options) {
  repair::RepairOptions chosen{.offline = options.offline,
                               .dry_run = options.dry_run,
                               .quarantines_the_rest = options.quarantine,
                               .network = {.allows_plain_http = options.insecure}};
  chosen.network.stall_timeout = options.stall_timeout.value_or(chosen.network.stall_timeout);
  for (const std::string& path : options.from) {
    try {
      if (!platform::info_of(path)) {
        throw UsageError("--from: " + path + " does not exist");
      }
    } catch (const platform::Error& error) {
      throw UsageError(std::string("--from: ") + error.what());
    }
    chosen.from.push_back(platform::absolute_path(path));
  }
  return chosen;
}

std::vector<std::string> words_for(const repair::RepairOptions& chosen) {
  std::vector<std::string> words;
  for (const std::string& path : chosen.from) {
    words.insert(words.end(), {"--from", path});
  }
  if (chosen.offline) {
    words.emplace_back("--offline");
  }
  if (chosen.network.allows_plain_http) {
    words.emplace_back("--insecure");
  }
  return words;
}

}  // namespace

Report repair_stores(const Options& options) {
  const repair::RepairOptions chosen = repair_options_of(options);
  const auto mend = [&](verify::Checker& checker) {
    repair::RepairResult result = repair::repair_store(checker, chosen);
    repair::Invocation invocation = invocation_of(options);
    invocation.repair_options = words_for(chosen);
    invocation.has_run_repair = true;
    invocation.sources_failed = result.sources_failed && !options.dry_run;
    repair::advise(result.report, checker.inventory(), invocation);
    return std::move(result.report);
  };
  return audit_stores(options, mend);
}

int run_repair(const Options& options) {
  return deliver(repair_stores(options), options);
}

}  // namespace blobcheck::cli
