#include <optional>

#include "hubs/hub.h"
#include "stores/huggingface/hub.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

// A Hugging Face cache spells out the repo, the commit and the name in a snapshot's paths.
std::optional<Lead> lead_of_referrer(const Inventory& inventory, const Referrer& referrer) {
  if (!referrer.file || !huggingface::is_commit(referrer.file->revision) ||
      referrer.path.is_top()) {
    return std::nullopt;
  }
  const auto repo = huggingface::repo_in_directory(std::string(referrer.path.names().front()));
  if (!repo) {
    return std::nullopt;
  }
  const auto& [name, commit] = *referrer.file;
  const std::string project = repo->type == "model" ? repo->name : repo->type + "s/" + repo->name;
  return Lead{.where = {std::string(hubs::kHuggingFace), project, commit, name},
              .top = inventory.path_to(repo->directory / "snapshots" / commit)};
}

}  // namespace

Clue clue_of_snapshots(const Inventory& inventory) {
  return [&inventory](const Sought& file) {
    std::vector<Lead> leads;
    for (const Use& use : file.uses) {
      if (auto lead = lead_of_referrer(inventory, inventory.referrers[use.referrer])) {
        leads.push_back(std::move(*lead));
      }
    }
    return leads;
  };
}

}  // namespace blobcheck::stores::origins
