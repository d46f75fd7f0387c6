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

// Which of a set of stores the next run starts with. It is kept with the stamps of one of them.
class StartingStore {
 public:
  StartingStore(Supervisor& supervisor, const CallState& call, const std::vector<StoreJob*>& jobs)
      : supervisor_(supervisor), state_directory_(call.parts.state_directory) {
    std::vector<std::string> roots;
    roots.reserve(jobs.size());
    for (const StoreJob* const job : jobs) {
      roots.push_back(job->store().real_root.string());
    }
    sort_unique(roots);
    keeper_ = roots.front();
    part_ = call.scope.name() + " among " + join(roots, "\n");
  }

  std::string load() {
    return with_state(
        [part = part_](state::StoreState& state) { return state.cursor(part).resume_at; });
  }

  void save(const std::string& root) {
    with_state([part = part_, root](state::StoreState& state) {
      state.save_cursor(part, {root});
      return root;
    });
  }

 private:
  std::string with_state(const std::function<std::string(state::StoreState&)>& use) {
    if (!state_directory_) {
      return {};
    }
    auto pending = supervisor_.start([directory = *state_directory_, keeper = keeper_, use] {
      state::StoreState state(directory, keeper);
      return use(state);
    });
    return supervisor_.wait_for_turn(pending.done, Supervisor::Clock::now()) ? pending.take() : "";
  }

  Supervisor& supervisor_;
  std::optional<Path> state_directory_;
  Path keeper_;
  std::string part_;
};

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
  StartingStore starting_store(supervisor, call, jobs);
  const std::string first = starting_store.load();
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
    starting_store.save(starved);
  }
  std::stable_partition(jobs.begin(), jobs.end(),
                        [](StoreJob* job) { return job->is_ready() && job->is_all_read(); });
}

}  // namespace blobcheck::operations
