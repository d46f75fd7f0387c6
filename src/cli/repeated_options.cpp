#include "cli/repeated_options.h"

#include "platform/paths.h"
#include "platform/process.h"
#include "platform/terminal.h"

namespace blobcheck::cli {

void prepare_for_advice(operations::CheckRequest& request, const RunOptions& run) {
  // systemd sets these for a service, whose output an administrator reads under another name.
  request.is_read_by_others =
      (platform::environment("JOURNAL_STREAM") || platform::environment("INVOCATION_ID")) &&
      !platform::is_terminal(platform::Channel::output) &&
      !platform::is_terminal(platform::Channel::input);
  std::vector<std::string>& words = request.repeated_options;
  if (!request.stores.kind.empty()) {
    words.insert(words.end(), {"--kind", request.stores.kind});
  }
  if (!run.state_dir.empty()) {
    words.insert(words.end(), {"--state-dir", from_working_directory(run.state_dir).string()});
  }
  if (run.no_state) {
    words.emplace_back("--no-state");
  }
  if (request.ignores_absent) {  // Or a repair would fetch what was left out on purpose.
    words.emplace_back("--ignore-missing");
  }
  if (request.reading.from_disk) {  // The cache may hide the damage from any other read.
    words.emplace_back("--from-disk");
  }
}

std::vector<std::string> options_to_repeat(const repair::RepairOptions& options) {
  std::vector<std::string> words;
  for (const Path& path : options.from) {
    words.insert(words.end(), {"--from", from_working_directory(path).string()});
  }
  if (options.offline) {
    words.emplace_back("--offline");
  }
  if (options.in_place) {
    words.emplace_back("--in-place");
  }
  if (options.revert) {
    words.emplace_back("--revert");
  }
  if (options.network.allows_plain_http) {
    words.emplace_back("--insecure");
  }
  return words;
}

Path from_working_directory(const Path& path) {
  Path whole = path.has_root_path() ? path.root_path() : platform::absolute_path(".");
  bool may_be_link = false;
  for (const Path& name : path.relative_path()) {
    if (name == ".." && !may_be_link && whole.has_parent_path()) {
      whole = whole.parent_path();
    } else if (name != ".") {
      whole /= name;
      may_be_link = true;
    }
  }
  return whole;
}

}  // namespace blobcheck::cli
