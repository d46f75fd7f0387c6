#include <map>
#include <optional>
#include <set>

#include "hubs/hub.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "stores/files/files.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

// LM Studio keeps PUBLISHER/REPO/PATH, but makes up the first two for a file that is imported.
class LmStudioPaths {
 public:
  LmStudioPaths() {
    if (const auto home = platform::home_directory()) {
      for (const Location& location : files::locations_in_lm_studio_settings(*home)) {
        of_user_.insert(location.path);
        of_user_.insert(platform::resolved_path(location.path));
      }
      for (const std::string_view usual :
           {files::kLmStudioLocation, files::kOlderLmStudioLocation}) {
        of_user_.insert(platform::resolved_path(StorePath(usual).under(*home)));
      }
    }
  }

  std::vector<Lead> operator()(const Sought& file) {
    for (const Path& path : {file.as_given, file.real}) {
      const auto& models = models_directory_around(path.parent_path());
      const StorePath inner =
          models ? StorePath::within(*models, path).value_or(StorePath()) : StorePath();
      if (const auto names = inner.names(); names.size() > 2) {
        const StorePath repo = StorePath(names[0]) / names[1];
        return {Lead{.where = {.hub = std::string(hubs::kHuggingFace),
                               .project = repo.text(),
                               .file = inner.within(repo).value().text()},
                     .is_guess = true,
                     .top = repo.under(*models)}};
      }
    }
    return {};
  }

 private:
  const std::optional<Path>& models_directory_around(const Path& directory) {
    const auto [known, is_new] = known_.try_emplace(directory.native());
    if (!is_new) {
      return known->second;
    }
    const auto ends_with = [&](std::string_view names) {
      return directory.generic_string().ends_with('/' + std::string(names));
    };
    if (ends_with(files::kLmStudioLocation) || ends_with(files::kOlderLmStudioLocation) ||
        of_user_.contains(directory)) {
      known->second = directory;
    } else if (directory.has_relative_path()) {
      known->second = models_directory_around(directory.parent_path());
    }
    return known->second;
  }

  std::set<Path> of_user_;
  std::map<Path::string_type, std::optional<Path>> known_;
};

}  // namespace

Clue clue_of_lm_studio_paths(const Inventory& /*inventory*/) {
  return LmStudioPaths();
}

}  // namespace blobcheck::stores::origins
