#include "verify/misnamed.h"

#include <algorithm>
#include <map>

#include <set>

namespace blobcheck::verify {
namespace {

using PathByHex = std::map<std::string, StorePath>;

void note_content(PathByHex& contents, const StorePath& path, const Digest& named,
                  const engine::Outcome& outcome) {
  if (outcome.is_intact()) {
    contents.emplace(named.hex, path);
  } else if (outcome.status == engine::Outcome::Status::mismatch && outcome.evidence->actual) {
    contents.emplace(outcome.evidence->actual->hex, path);
  }
}

void probe_contents(PathByHex& contents, const std::vector<engine::Target>& targets,
                    engine::Engine& engine) {
  const std::vector<engine::Outcome> probed = engine.inspect(targets);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    note_content(contents, targets[i].path, targets[i].digest, probed[i]);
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

// A listed file with the same bytes is a duplicate, and does not show that this one was moved.
void point_out_moved(const std::vector<Finding*>& missing, const Inventory& inventory,
                     const Outcomes& outcomes, engine::Engine& engine) {
  std::map<std::string_view, const PlainFile*> absent;
  std::set<StorePath> candidates;
  PathByHex contents;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Blob& blob = inventory.blobs[i];
    if (!blob.plain || !outcomes[i] || outcomes[i]->is_intact()) {
      continue;
    }
    if (outcomes[i]->status == engine::Outcome::Status::absent) {
      absent.emplace(blob.path.text(), blob.plain.get());
      candidates.insert(blob.plain->maybe_moved_to.begin(), blob.plain->maybe_moved_to.end());
    } else if (outcomes[i]->evidence && !outcomes[i]->evidence->actual) {
      candidates.insert(blob.path);
    } else {
      note_content(contents, blob.path, blob.digest, *outcomes[i]);
    }
  }
  if (absent.empty()) {
    return;
  }
  std::vector<engine::Target> targets;
  targets.reserve(candidates.size());
  for (const StorePath& path : candidates) {
    targets.push_back({path, Digest{Algorithm::sha256, "unknown"}, engine::Target::Purpose::probe});
  }
  probe_contents(contents, targets, engine);
  for (Finding* finding : missing) {
    const auto file = absent.find(finding->path);
    if (file == absent.end()) {
      continue;
    }
    const auto found = contents.find(finding->digest->hex);
    finding->found_at = found != contents.end() ? found->second : file->second->moved_to;
    if (finding->found_at) {
      finding->was_moved = true;
      finding->message = fmt::format("it was moved to {}", *finding->found_at);
    }
  }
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
  if (!missing.empty()) {
    point_out_moved(missing, inventory, outcomes, engine);
    std::erase_if(missing, [](const Finding* finding) { return finding->was_moved; });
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
  probe_contents(contents, likely_files(inventory, outcomes, missing), engine);
  for (Finding* finding : missing) {
    if (const auto found = contents.find(finding->digest->hex); found != contents.end()) {
      finding->found_at = found->second;
      finding->message += fmt::format(", but its content is in {}{}", found->second,
                                      inventory.advice.misnamed_blob);
    }
  }
}

}  // namespace blobcheck::verify
