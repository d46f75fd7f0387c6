#include "verify/guess.h"

#include <algorithm>
#include <set>
#include <utility>

#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

// The sizes and places of the blobs without an outcome, smallest first.
std::vector<std::pair<std::uint64_t, std::size_t>> blobs_of_other_shards(
    const Inventory& inventory, const Outcomes& outcomes, const StopCondition& stop) {
  std::vector<std::pair<std::uint64_t, std::size_t>> others;
  for (std::size_t i = 0; i < outcomes.size() && !stop.is_met(); ++i) {
    if (!outcomes[i] && !inventory.blobs[i].is_listed) {
      const auto info = platform::info_if_known(inventory.path_to(inventory.blobs[i].path));
      others.emplace_back(info ? info->size() : 0, i);
    }
  }
  std::sort(others.begin(), others.end());
  return others;
}

}  // namespace

bool some_name_is_a_digest(const Inventory& inventory, const Outcomes& outcomes,
                           engine::Engine& engine) {
  const auto any_outcome = [&](const auto& test) {
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i] && !inventory.blobs[i].is_listed && test(*outcomes[i])) {
        return true;
      }
    }
    return false;
  };
  const auto is_intact = [](const engine::Outcome& outcome) { return outcome.is_intact(); };
  if (any_outcome(is_intact)) {
    return true;
  }
  if (!any_outcome(only_differs_from_its_name)) {
    return false;
  }
  const StopCondition& stop = engine.context().stop;
  const auto others = blobs_of_other_shards(inventory, outcomes, stop);
  // One match is enough, so the batches start small and double.
  for (std::size_t first = 0; first < others.size() && !stop.is_met(); first = 2 * first + 1) {
    std::vector<engine::Target> batch;
    for (std::size_t i = first; i < std::min(2 * first + 1, others.size()); ++i) {
      const Blob& blob = inventory.blobs[others[i].second];
      batch.push_back({blob.path, blob.digest, engine::Target::Purpose::probe});
    }
    const std::vector<engine::Outcome> probed = engine.inspect(batch);
    if (std::any_of(probed.begin(), probed.end(), is_intact)) {
      return true;
    }
  }
  return false;
}

void drop_needless_closed_records(Inventory& inventory, const Outcomes& outcomes) {
  std::set<std::pair<StorePath, Algorithm>> proven;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Blob& blob = inventory.blobs[i];
    if (blob.unreadable_record && outcomes[i] && outcomes[i]->is_intact()) {
      proven.emplace(blob.unreadable_record->path, blob.digest.algorithm);
    }
  }
  for (Blob& blob : inventory.blobs) {
    if (blob.unreadable_record &&
        proven.contains({blob.unreadable_record->path, blob.digest.algorithm})) {
      blob.unreadable_record = nullptr;
    }
  }
}

}  // namespace blobcheck::verify
