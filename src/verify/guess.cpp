#include "verify/guess.h"

#include <algorithm>
#include <utility>

#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

// The sizes and places of the blobs without an outcome, smallest first.
std::vector<std::pair<std::uint64_t, std::size_t>> blobs_of_other_shards(const Inventory& inventory,
                                                                         const Outcomes& outcomes,
                                                                         const Pace& pace) {
  std::vector<std::pair<std::uint64_t, std::size_t>> others;
  for (std::size_t i = 0; i < outcomes.size() && !pace.is_over(); ++i) {
    if (!outcomes[i]) {
      const auto info = platform::info_if_known(inventory.path_to(inventory.blobs[i].path));
      others.emplace_back(info ? info->size() : 0, i);
    }
  }
  std::sort(others.begin(), others.end());
  return others;
}

}  // namespace

bool some_name_is_a_digest(const Inventory& inventory, const Outcomes& outcomes, Engine& engine) {
  const auto any_outcome = [&](const auto& test) {
    return std::any_of(outcomes.begin(), outcomes.end(),
                       [&](const auto& outcome) { return outcome && test(*outcome); });
  };
  const auto is_sound = [](const Outcome& outcome) { return outcome.is_sound(); };
  if (any_outcome(is_sound)) {
    return true;
  }
  if (!any_outcome(only_differs_from_its_name)) {
    return false;
  }
  const Pace& pace = engine.context().pace;
  const auto others = blobs_of_other_shards(inventory, outcomes, pace);
  // One match is enough, so the batches start small and double.
  for (std::size_t first = 0; first < others.size() && !pace.is_over(); first = 2 * first + 1) {
    std::vector<Target> batch;
    for (std::size_t i = first; i < std::min(2 * first + 1, others.size()); ++i) {
      const Blob& blob = inventory.blobs[others[i].second];
      batch.push_back({blob.path, blob.digest, Target::Purpose::probe});
    }
    const std::vector<Outcome> probed = engine.inspect(batch);
    if (std::any_of(probed.begin(), probed.end(), is_sound)) {
      return true;
    }
  }
  return false;
}

}  // namespace blobcheck::verify
