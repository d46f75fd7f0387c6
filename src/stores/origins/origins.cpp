#include "stores/origins/origins.h"

#include <algorithm>
#include <array>
#include <map>

#include "domain/failure.h"
#include "hubs/hub.h"
#include "platform/paths.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

// Most reliable first.
constexpr std::array kClues{clue_of_records,        clue_of_sidecars,       clue_of_download_jobs,
                            clue_of_snapshots,      clue_of_download_marks, clue_of_git_remotes,
                            clue_of_lm_studio_paths};

}  // namespace

struct OriginFinder::Evidence {
  const Inventory& inventory;
  StopCondition stop;
  std::vector<Clue> clues;
  std::map<StorePath, Path> real_directories;
};

OriginFinder::OriginFinder(const Inventory& inventory, StopCondition stop)
    : evidence_(std::make_unique<Evidence>(Evidence{inventory, std::move(stop)})) {
  for (const auto clue_of : kClues) {
    evidence_->clues.push_back(clue_of(inventory));
  }
}

OriginFinder::~OriginFinder() = default;

std::vector<Lead> OriginFinder::leads_for(const StorePath& path, const std::vector<Use>& uses,
                                          const PlainFile* plain) {
  if (evidence_->stop.is_overdue()) {
    throw Stopped();
  }
  const Path as_given = evidence_->inventory.path_to(path);
  const auto [directory, is_new] = evidence_->real_directories.try_emplace(path.parent());
  if (is_new) {
    directory->second = platform::resolved_path(as_given.parent_path());
  }
  const Sought file{path, uses, plain, as_given, directory->second / as_given.filename()};
  std::vector<Lead> leads;
  for (const Clue& clue : evidence_->clues) {
    for (Lead& lead : clue(file)) {
      // A later release may have recorded a hub that this one does not know.
      if (hubs::hub_named(lead.where.hub) != nullptr &&
          std::ranges::count(leads, lead.where, &Lead::where) == 0) {
        leads.push_back(std::move(lead));
      }
    }
  }
  return leads;
}

}  // namespace blobcheck::stores::origins
