#include <algorithm>
#include <map>
#include <utility>

#include "hubs/hub.h"
#include "platform/paths.h"
#include "stores/files/sidecars/readers.h"

namespace blobcheck::stores::files::sidecars {
namespace {

// LM Studio can download from Hugging Face through a proxy of its own, under the same paths.
std::optional<Provenance> origin_of_job(const std::string& url) {
  constexpr std::string_view kProxy = "https://search.lmstudio.ai/v1/hf-proxy/";
  if (url.starts_with(kProxy)) {
    return hubs::recognise("https://huggingface.co/" + url.substr(kProxy.size()));
  }
  return hubs::recognise(url);
}

void offer_downloads(Search& search, const Path& real_root, const Path& home) {
  const Path sidecar = lm_studio_jobs_in(home);
  search.read(sidecar, [&](const std::string& bytes) {
    std::multimap<std::string, DownloadTask> by_name;
    for (const DownloadTask& task : parse_lm_studio_jobs(bytes)) {
      by_name.emplace(task.path.substr(task.path.rfind('/') + 1), task);
    }
    for (const StorePath& model : search.models) {
      // The paths are absolute, and the home may have been moved or mounted elsewhere since.
      const auto inner = StorePath::within(home, model.under(real_root));
      const auto [first, last] = by_name.equal_range(model.name());
      for (auto task = first; inner && task != last; ++task) {
        if (task->second.digest && task->second.path.ends_with('/' + inner->text())) {
          search.offer(model, sidecar,
                       {.digest = *task->second.digest, .provenance = task->second.provenance});
        }
      }
    }
  });
}

}  // namespace

Path lm_studio_jobs_in(const Path& home) {
  return home / ".internal" / "download-jobs-info.json";
}

std::vector<DownloadTask> parse_lm_studio_jobs(std::string_view bytes) {
  const formats::JsonValue top = parse_sidecar(bytes);
  std::vector<DownloadTask> tasks;
  for (const formats::JsonValue& job : top["jobs"].children) {
    for (const formats::JsonValue& task : job["tasks"].children) {
      const formats::JsonValue& request = task["request"];
      DownloadTask download{request["savePath"].text,
                            Digest::from_hex(Algorithm::sha256, request["sha256"].text),
                            origin_of_job(request["url"].text)};
      std::ranges::replace(download.path, '\\', '/');
      if (download.digest || download.provenance) {
        tasks.push_back(std::move(download));
      }
    }
  }
  return tasks;
}

void search_lm_studio(Search& search) {
  const Path real_root = platform::resolved_path(search.builder.root());
  for (Path home = real_root; home.has_relative_path(); home = home.parent_path()) {
    offer_downloads(search, real_root, home);
  }
}

}  // namespace blobcheck::stores::files::sidecars
