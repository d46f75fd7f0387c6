#include "cli/repeated_options.h"

#include "platform/paths.h"

namespace blobcheck::cli {

std::vector<std::string> options_to_repeat(const operations::CheckRequest& request,
                                           const RunOptions& run) {
  std::vector<std::string> words;
  if (!request.stores.kind.empty()) {
    words.insert(words.end(), {"--kind", request.stores.kind});
  }
  if (!run.state_dir.empty()) {
    words.insert(words.end(), {"--state-dir", from_working_folder(run.state_dir).string()});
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
  return words;
}

std::vector<std::string> options_to_repeat(const repair::RepairOptions& options) {
  std::vector<std::string> words;
  for (const Path& path : options.from) {
    words.insert(words.end(), {"--from", from_working_folder(path).string()});
  }
  if (options.offline) {
    words.emplace_back("--offline");
  }
  if (options.network.allows_plain_http) {
    words.emplace_back("--insecure");
  }
  return words;
}

Path from_working_folder(const Path& path) {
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
