#include "watch/hashing.h"

#include <set>

#include "base/units.h"
#include "engine/small_file_hasher.h"
#include "engine/zeros.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "repair/quarantine/quarantine.h"
#include "state/store_state.h"
#include "verify/check.h"
#include "verify/edited_header.h"
#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

// A file has its name only once its directory is on the disk too. Some systems sync no directory.
void sync_directories(const std::set<Path>& directories) {
  for (const Path& directory : directories) {
    try {
      platform::Directory::open(directory).sync();
    } catch (const platform::Error&) {
      continue;
    }
  }
}

WriteActivity probe_activity(const Path& path, const platform::FileInfo& file, bool is_remote,
                             const FileHistory& history, const Clock& clock) {
  const bool can_ask = !is_remote && file.type == FileType::regular;
  const auto writers = can_ask ? platform::writers_of(path) : platform::Writers::unknown;
  return policy::write_activity(file, is_remote, writers, history, clock);
}

class Hasher {
 public:
  Hasher(Resources& resources, const Path& root, const std::vector<HashRequest>& requests,
         bool is_batch, engine::Context context)
      : resources_(resources),
        clock_(*resources.clock),
        root_(root),
        requests_(requests),
        is_batch_(is_batch),
        responses_(requests.size()),
        misreads_(requests.size()),
        context_(std::move(context)) {
    if (resources.state_directory) {
      context_.state = &state_.emplace(*resources.state_directory, root);
    }
  }

  HashResponses run() && {
    hash_tiny_files();
    std::vector<std::size_t> indices;
    std::vector<engine::Target> targets;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (!responses_[i].result && needs_reading(requests_[i], responses_[i])) {
        indices.push_back(i);
        targets.push_back(verify::target_for(requests_[i].blob));
        targets.back().earlier_misread = misreads_[i] ? &*misreads_[i] : nullptr;
      }
    }
    std::string warning;
    if (!targets.empty()) {
      context_.settings.syncs_all = true;
      engine::Engine engine(root_, context_);
      std::vector<engine::Outcome> outcomes =
          engine.inspect(targets, {.share = {.only_small_files = is_batch_}});
      for (std::size_t i = 0; i < indices.size(); ++i) {
        // An earlier run's damage gets a task of its own.
        if (outcomes[i].since_ns == 0) {
          verify::compare_tensor_data(root_, requests_[indices[i]].blob, outcomes[i], engine);
        }
        take(requests_[indices[i]].blob, std::move(outcomes[i]), responses_[indices[i]]);
      }
      if (engine.sync_was_refused()) {
        warning = platform::sync_refused_warning(root_);
      }
    }
    sync_directories(directories_);
    if (state_ && !state_->first_problem().empty()) {
      warning = state_->first_problem() +
                " (saved state only makes checks faster, so the results are still valid)";
    }
    return {std::move(responses_), std::move(warning)};
  }

 private:
  bool is_remote(const StorePath& path, const platform::FileInfo& file) {
    const auto [known, is_new] = remote_devices_.try_emplace(file.device);
    if (is_new) {
      known->second = resources_.disk->device_of(path.under(root_), file).is_remote;
    }
    return known->second;
  }

  bool sync(const StorePath& inner) {
    try {
      const Path path = inner.under(root_);
      resources_.disk->open(path, platform::ReadMode::cached)->sync();
      directories_.insert(path.parent_path());
      return true;
    } catch (const platform::Error&) {
      return false;
    }
  }

  // The short way, which a check takes too, for the many tiny files of a store that was there
  // before the watch. It settles only a file that is intact and has been quiet, whose writers do
  // not matter. All else, and so every finding, goes the long way.
  void hash_tiny_files() {
    std::vector<std::size_t> indices;
    std::vector<engine::Target> targets;
    const Moment quiet_since = clock_.now() - policy::kQuietTime;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      const auto& [blob, history, earlier] = requests_[i];
      if (!earlier && history.file && history.file->type == FileType::regular &&
          history.file->size() <= engine::SmallFileHasher::kLargestFile &&
          clock_.moment_of(history.file->identity.ctime_ns) <= quiet_since &&
          !is_remote(blob.path, *history.file)) {
        indices.push_back(i);
        targets.push_back(verify::target_for(blob));
      }
    }
    if (!engine::SmallFileHasher::suits(context_, targets.size())) {
      return;
    }
    engine::Engine engine(root_, context_);
    const std::int64_t read_ns = platform::nanoseconds_since_1970();
    const auto results = engine::SmallFileHasher(root_, engine).hash_all(targets);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const HashRequest& request = requests_[indices[i]];
      const std::optional<engine::Outcome>& intact = results[i].intact;
      misreads_[indices[i]] = results[i].earlier_misread;
      if (intact && intact->info.is_unchanged(*request.history.file) &&
          (!policy::may_be_unsynced(intact->info.identity, clock_) || sync(request.blob.path))) {
        responses_[indices[i]] = {intact->info, HashResult{*intact, read_ns, quiet_since}, true};
      }
    }
  }

  std::optional<platform::FileInfo> stat_blob(const Blob& blob) {
    try {
      return resources_.disk->examine(blob.path.under(root_));
    } catch (const platform::Error&) {
      return platform::FileInfo();
    }
  }

  bool needs_reading(const HashRequest& request, HashResponse& response) {
    const StorePath& path = request.blob.path;
    response.file = stat_blob(request.blob);
    if (!response.file) {
      return false;
    }
    const platform::FileInfo& file = *response.file;
    const WriteActivity activity = probe_activity(
        path.under(root_), file, file.type == FileType::regular && is_remote(path, file),
        request.history, clock_);
    if (request.earlier && file.is_unchanged(request.earlier->outcome.info)) {
      response.result = request.earlier;
      response.result->is_being_written = activity.is_being_written;
      return false;
    }
    const Moment now = clock_.now();
    if (const Moment ready = policy::earliest_hash(activity, request.history.is_awaited);
        now < ready) {
      response.not_before = std::min(ready, now + std::chrono::seconds(1));
      return false;
    }
    response.result = {.read_ns = platform::nanoseconds_since_1970(),
                       .quiet_since = activity.quiet_since,
                       .is_being_written = activity.is_being_written};
    if (!is_batch_) {
      context_.settings.settling_time = activity.settled_at - activity.quiet_since;
    }
    return true;
  }

  void take(const Blob& blob, engine::Outcome outcome, HashResponse& response) {
    using Status = engine::Outcome::Status;
    const auto now = stat_blob(blob);
    if (!now || !now->is_unchanged(*response.file) || !now->is_unchanged(outcome.info)) {
      response = {.file = now, .not_before = clock_.now() + policy::kFineSettling};
      return;
    }
    // Damage that only an earlier run saw is confirmed by a read, since a move may follow.
    if (outcome.status == Status::not_reached ||
        (outcome.status == Status::mismatch && outcome.since_ns != 0)) {
      response = {.file = now, .needs_own_task = true};
      return;
    }
    if (outcome.status == Status::verified) {
      directories_.insert(blob.path.under(root_).parent_path());
    }
    response.is_new = true;
    response.result->was_restored =
        !outcome.is_intact() && repair::was_restored({.root = root_}, blob, outcome.info);
    response.result->outcome = std::move(outcome);
  }

  Resources& resources_;
  const Clock& clock_;
  const Path& root_;
  const std::vector<HashRequest>& requests_;
  const bool is_batch_;
  std::vector<HashResponse> responses_;
  std::vector<std::optional<engine::EarlierMisread>> misreads_;
  engine::Context context_;
  std::optional<state::StoreState> state_;
  std::map<std::uint64_t, bool> remote_devices_;
  std::set<Path> directories_;  // To be synced.
};

}  // namespace

HashResponses hash_blobs(Resources& resources, const Path& root,
                         const std::vector<HashRequest>& requests, bool is_batch) {
  const UrgentRead urgent(resources);
  return hash_blobs_with(resources.context(resources.options.reading, nullptr), resources, root,
                         requests, is_batch);
}

HashResponses hash_blobs_with(const engine::Context& context, Resources& resources,
                              const Path& root, const std::vector<HashRequest>& requests,
                              bool is_batch) {
  return Hasher(resources, root, requests, is_batch, context).run();
}

WriteActivity write_activity_of(Resources& resources, const Path& path, LastWrite last_write,
                                bool is_awaited) {
  const Clock& clock = *resources.clock;
  const platform::FileInfo file = platform::info_if_known(path).value_or(platform::FileInfo());
  const bool is_remote =
      file.type == FileType::regular && resources.disk->device_of(path, file).is_remote;
  // A server's clock may be ahead of ours, and the file must not stay new for that long.
  const Duration age = std::chrono::abs(clock.now() - clock.moment_of(file.identity.ctime_ns));
  return probe_activity(path, file, is_remote, {file, clock.now() - age, last_write, is_awaited},
                        clock);
}

bool is_unfinished(Resources& resources, const Path& path, const RecentActivity& recent) {
  const WriteActivity activity =
      write_activity_of(resources, path, recent.last_write_to(path.filename().string()));
  return activity.is_being_written ||
         resources.clock->now() < activity.quiet_since + policy::kQuietTime;
}

Finding as_being_written(const Finding& finding) {
  return {FindingKind::unstable, finding.path,
          "it is still being written, and will be checked when that has finished", finding.models};
}

bool holds_only_zeros(const Path& path, const StopCondition& stop) {
  std::vector<std::byte> buffer(64 * kKiB);
  try {
    const platform::File file = platform::File::open_to_read(path);
    for (std::uint64_t offset = 0; !stop.is_met();) {
      const std::size_t count = file.read(buffer, offset);
      if (count == 0) {
        return offset > 0;
      }
      if (!is_all_zero(std::span(buffer).first(count))) {
        break;
      }
      offset += count;
    }
  } catch (const platform::Error&) {
    // The open will meet the same error, or may read what we may not.
  }
  return false;
}

std::vector<StorePath> sync_finished_files(const Path& root, const std::vector<StorePath>& paths) {
  std::vector<StorePath> synced;
  std::set<Path> directories;
  for (const StorePath& path : paths) {
    try {
      const platform::File file = platform::File::open_to_read(path.under(root));
      if (platform::writers_of(file) == platform::Writers::some) {
        continue;
      }
      file.sync();
      directories.insert(file.path().parent_path());
    } catch (const platform::Error& error) {
      if (error.kind() == ErrorKind::no_space || error.kind() == ErrorKind::device_fault) {
        throw;
      }
    }
    synced.push_back(path);
  }
  sync_directories(directories);
  return synced;
}

}  // namespace blobcheck::watch
