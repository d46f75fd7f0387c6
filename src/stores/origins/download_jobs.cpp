#include <boost/range/iterator_range.hpp>
#include <map>

#include "platform/file.h"
#include "stores/files/sidecars/readers.h"
#include "stores/metadata.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

using files::sidecars::DownloadTask;

// LM Studio's list of its downloads, in a directory above the file.
class DownloadJobs {
 public:
  std::vector<Lead> operator()(const Sought& file) {
    std::vector<Lead> leads;
    for (Path home = file.real.parent_path(); home.has_relative_path(); home = home.parent_path()) {
      for (const auto& [name, task] :
           boost::make_iterator_range(tasks_in(home).equal_range(file.path.name()))) {
        // The paths are absolute, and the home may have been moved since. Later jobs are newer.
        if (const auto inner = StorePath::within(home, file.real);
            inner && task.path.ends_with('/' + inner->text())) {
          leads.insert(leads.begin(), {task.provenance.value()});
        }
      }
    }
    return leads;
  }

 private:
  using TasksByName = std::multimap<std::string, DownloadTask>;

  const TasksByName& tasks_in(const Path& home) {
    const auto [known, is_new] = homes_.try_emplace(home.native());
    if (!is_new) {
      return known->second;
    }
    const auto bytes =
        platform::read_if_possible(files::sidecars::lm_studio_jobs_in(home), kMaxManifestBytes);
    try {
      for (const DownloadTask& task : files::sidecars::parse_lm_studio_jobs(bytes.value_or("{}"))) {
        if (task.provenance) {
          known->second.emplace(task.path.substr(task.path.rfind('/') + 1), task);
        }
      }
    } catch (const InvalidMetadata&) {
      // The search for digests has given it a notice.
    }
    return known->second;
  }

  std::map<Path::string_type, TasksByName> homes_;
};

}  // namespace

Clue clue_of_download_jobs(const Inventory& /*inventory*/) {
  return DownloadJobs();
}

}  // namespace blobcheck::stores::origins
