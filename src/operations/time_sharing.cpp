#include "operations/time_sharing.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace blobcheck::operations {
namespace {

// Where no manifest gives a size.
constexpr std::int64_t kAssumedBlobBytes = 1 << 20;

double likely_bytes(const Inventory& inventory) {
  double bytes = 0;
  for (const Blob& blob : inventory.blobs) {
    bytes += static_cast<double>(Inventory::declared_size(blob).value_or(kAssumedBlobBytes));
  }
  return bytes;
}

// Gives the store that a run on these starts with, after it has saved `next`, if there is one. That
// is kept with the stamps of one of them.
std::string starting_store(Supervisor& supervisor, const CallState& call,
                           const std::vector<StoreJob*>& jobs,
                           const std::optional<std::string>& next) {
  if (!call.parts.state_directory) {
    return {};
  }
  std::vector<std::string> roots;
  roots.reserve(jobs.size());
  for (const StoreJob* const job : jobs) {
    roots.push_back(job->store().real_root.string());
  }
  sort_unique(roots);
  const std::string part = call.scope.name() + " among " + join(roots, "\n");
  auto pending = supervisor.start([directory = *call.parts.state_directory, roots, part, next] {
    state::StoreState state(directory, Path(roots.front()));
    if (next) {
      state.save_cursor(part, {*next});
    }
    return state.cursor(part).resume_at;
  });
  return supervisor.wait_for_turn(pending.done, Supervisor::Clock::now()) ? pending.take() : "";
}

// They show most damage, and a large blob that is begun may cost the stores after it their turn.
void read_small_blobs(Supervisor& supervisor, const std::vector<StoreJob*>& jobs) {
  constexpr std::size_t kPartOfTheTime = 4;
  for (std::size_t i = 0; i < jobs.size() && !supervisor.stop().is_met(); ++i) {
    if (jobs[i]->is_ready()) {
      const auto ends = supervisor.end_of_share(kPartOfTheTime * jobs.size() - i);
      supervisor.wait_for_turn(
          jobs[i]->start_reading(supervisor, {.last_start = ends, .only_small_files = true}), ends);
    }
  }
}

}  // namespace

void share_time(Supervisor& supervisor, const CallState& call, std::vector<StoreJob*>& jobs) {
  if (!call.stop.deadline() || jobs.size() < 2) {
    return;
  }
  std::map<const StoreJob*, double> bytes;
  for (StoreJob* const job : jobs) {
    const Inventory* const listing = job->listing();
    bytes[job] = listing != nullptr ? likely_bytes(*listing) : 0;
  }
  std::stable_sort(jobs.begin(), jobs.end(), [&](auto* a, auto* b) { return bytes[a] < bytes[b]; });
  const std::string first = starting_store(supervisor, call, jobs, std::nullopt);
  std::rotate(jobs.begin(),
              std::find_if(jobs.begin(), jobs.end(),
                           [&](const StoreJob* job) { return job->store().real_root == first; }),
              jobs.end());

  read_small_blobs(supervisor, jobs);

  std::string starved;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i]->is_ready() || jobs[i]->is_all_read()) {
      continue;
    }
    if (!call.stop.is_met()) {
      const auto share_ends = *supervisor.end_of_share(jobs.size() - i);
      supervisor.wait_for_turn(jobs[i]->start_reading(supervisor, {share_ends}), share_ends);
    } else if (starved.empty()) {
      starved = jobs[i]->store().real_root.string();
    }
  }
  if (starved != first) {
    starting_store(supervisor, call, jobs, starved);
  }
  std::stable_partition(jobs.begin(), jobs.end(),
                        [](StoreJob* job) { return job->is_ready() && job->is_all_read(); });
}

}  // namespace blobcheck::operations
