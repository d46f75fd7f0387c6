#include "verify/misnamed.h"

#include <algorithm>
#include <map>

#include "domain/messages/blobs.h"

namespace blobcheck::verify {
namespace {

using PathByHex = std::map<std::string, StorePath>;

void note_content(PathByHex& contents, const StorePath& path, const Digest& named,
                  const engine::Outcome& outcome) {
  if (outcome.is_sound()) {
    contents.emplace(named.hex, path);
  } else if (outcome.status == engine::Outcome::Status::wrong && outcome.evidence->actual) {
    contents.emplace(outcome.evidence->actual->hex, path);
  }
}

// Only files of a size that some missing blob has are worth reading.
std::vector<engine::Target> likely_files(const Inventory& inventory, const Outcomes& outcomes,
                                         const std::vector<Finding*>& missing) {
  std::map<std::int64_t, Algorithm> wanted_sizes;
  for (const Finding* finding : missing) {
    wanted_sizes.emplace(finding->declared_size.value_or(-1), finding->digest->algorithm);
  }
  std::vector<engine::Target> targets;
  std::vector<StorePath> paths = inventory.loose_files;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i] && outcomes[i]->evidence && !outcomes[i]->evidence->actual) {
      paths.push_back(inventory.blobs[i].path);
    }
  }
  for (const StorePath& path : paths) {
    const auto info = platform::info_if_known(inventory.path_to(path));
    if (!info) {
      continue;
    }
    auto wanted = wanted_sizes.find(static_cast<std::int64_t>(info->size()));
    if (wanted == wanted_sizes.end() && info->size() <= kMaxManifestBytes) {
      wanted = wanted_sizes.find(-1);
    }
    if (wanted != wanted_sizes.end()) {
      // A digest that nothing has, so that the probe says which one the file does have.
      targets.push_back({path, Digest{wanted->second, "unknown"}, engine::Target::Purpose::probe});
    }
  }
  return targets;
}

}  // namespace

void point_out_misnamed(StoreReport& report, const Inventory& inventory, const Outcomes& outcomes,
                        engine::Engine& engine) {
  std::vector<Finding*> missing;
  for (Finding& finding : report.findings) {
    if (finding.kind == FindingKind::missing) {
      missing.push_back(&finding);
    }
  }
  if (missing.empty()) {
    return;
  }
  PathByHex contents;
  for (std::size_t i = 0; i < inventory.blobs.size(); ++i) {
    if (outcomes[i]) {
      note_content(contents, inventory.blobs[i].path, inventory.blobs[i].digest, *outcomes[i]);
    }
  }
  const std::vector<engine::Target> targets = likely_files(inventory, outcomes, missing);
  const std::vector<engine::Outcome> probed = engine.inspect(targets);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    note_content(contents, targets[i].path, targets[i].digest, probed[i]);
  }
  for (Finding* finding : missing) {
    if (const auto found = contents.find(finding->digest->hex); found != contents.end()) {
      finding->found_at = found->second;
      finding->message =
          about_blobs::FoundElsewhere{finding->message, found->second, inventory.misnamed_warning};
    }
  }
}

}  // namespace blobcheck::verify
