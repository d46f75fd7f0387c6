#include "watch/inspection.h"

#include <set>

#include "base/units.h"
#include "engine/zeros.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/process.h"
#include "platform/writers.h"
#include "repair/quarantine/quarantine.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;

// Twice the longest tick of the clock that gives files their times.
constexpr auto kFineSettling = 20ms;
// A download that stalls is not worth a read at each pause.
constexpr auto kStalledWriter = 10s;

// The file has its name only once its directory is on the disk too. Some systems sync no directory.
void sync_directories(const std::set<Path>& directories) {
  for (const Path& directory : directories) {
    try {
      platform::Directory::open(directory).sync();
    } catch (const platform::Error&) {
      continue;
    }
  }
}

class Inspector {
 public:
  Inspector(Resources& resources, const Inventory& inventory, const std::vector<Inquiry>& inquiries,
            bool is_batch)
      : resources_(resources),
        inventory_(inventory),
        inquiries_(inquiries),
        is_batch_(is_batch),
        result_{Clock::now(), std::vector<Answer>(inquiries.size())},
        settings_(resources.options.reading) {
    settings_.syncs_all = true;
  }

  Inspection run() && {
    std::vector<std::size_t> places;
    std::vector<engine::Target> targets;
    for (std::size_t i = 0; i < inquiries_.size(); ++i) {
      if (needs_reading(inquiries_[i], result_.answers[i])) {
        places.push_back(i);
        targets.push_back(verify::target_for(inventory_.blobs[inquiries_[i].blob]));
      }
    }
    if (targets.empty()) {
      return std::move(result_);
    }
    std::optional<state::StoreState> state;
    if (resources_.state_directory) {
      state.emplace(*resources_.state_directory, inventory_.root);
    }
    engine::Engine engine(inventory_.root,
                          resources_.context(settings_, state ? &*state : nullptr));
    std::vector<engine::Outcome> outcomes =
        engine.inspect(targets, {.share = {.only_small_files = is_batch_}});
    for (std::size_t i = 0; i < places.size(); ++i) {
      take(inventory_.blobs[inquiries_[places[i]].blob], std::move(outcomes[i]),
           result_.answers[places[i]]);
    }
    sync_directories(directories_);
    result_.state_problem = state ? state->first_problem() : Message();
    if (engine.sync_was_refused() && result_.state_problem.empty()) {
      result_.state_problem = platform::sync_refused_warning(inventory_.root);
    }
    return std::move(result_);
  }

 private:
  std::optional<platform::FileInfo> look_at(const Blob& blob) {
    try {
      return resources_.disk->look_at(inventory_.path_to(blob.path));
    } catch (const platform::Error&) {
      return platform::FileInfo();
    }
  }

  bool needs_reading(const Inquiry& inquiry, Answer& answer) {
    const Blob& blob = inventory_.blobs[inquiry.blob];
    answer.file = look_at(blob);
    if (!answer.file) {
      return false;
    }
    const Stillness still =
        stillness_of(resources_, inventory_.path_to(blob.path), *answer.file, inquiry.history);
    const bool is_known =
        inquiry.earlier && answer.file->is_unchanged(inquiry.earlier->outcome.info);
    const Moment now = Clock::now();
    const Moment ready = still.is_being_written && !inquiry.history.is_awaited
                             ? still.quiet_since + kStalledWriter
                             : still.settled_at;
    if (!is_known && now < ready) {
      answer.not_before = std::min(ready, now + 1s);
      return false;
    }
    answer.judgement = is_known ? *inquiry.earlier
                                : Judgement{.read_ns = platform::nanoseconds_since_1970(),
                                            .quiet_since = still.quiet_since};
    answer.judgement->is_being_written = still.is_being_written;
    if (!is_batch_) {
      settings_.settling_time = still.settled_at - still.quiet_since;
    }
    return !is_known;
  }

  void take(const Blob& blob, engine::Outcome outcome, Answer& answer) {
    const auto now = look_at(blob);
    const bool has_changed =
        !now || !now->is_unchanged(*answer.file) || !now->is_unchanged(outcome.info);
    // What an earlier run found is confirmed by a read, since a move may follow.
    const bool is_unread =
        outcome.status == engine::Outcome::Status::not_reached ||
        (outcome.status == engine::Outcome::Status::wrong && outcome.since_ns != 0);
    if (has_changed || is_unread) {
      answer = {.file = now,
                .not_before = has_changed ? Clock::now() + kFineSettling : kLongAgo,
                .needs_own_task = !has_changed};
      return;
    }
    if (outcome.status == engine::Outcome::Status::verified) {
      directories_.insert(inventory_.path_to(blob.path).parent_path());
    }
    answer.is_new = true;
    answer.judgement->was_restored =
        !outcome.is_intact() && repair::was_restored(inventory_, blob, outcome.info);
    answer.judgement->outcome = std::move(outcome);
  }

  Resources& resources_;
  const Inventory& inventory_;
  const std::vector<Inquiry>& inquiries_;
  const bool is_batch_;
  Inspection result_;
  engine::Settings settings_;
  std::set<Path> directories_;
};

}  // namespace

LastWrite last_write_to(const std::string& name, const RecentWrites& writes) {
  const auto found = writes.find(name);
  return found == writes.end() ? LastWrite::unknown : found->second.state;
}

Stillness stillness_of(Resources& resources, const Path& path, const platform::FileInfo& file,
                       const FileHistory& history) {
  using platform::Writers;
  if (file.type != FileType::regular) {
    const Moment earlier = Clock::now() - kQuietTime;
    return {earlier, earlier};
  }
  const bool is_remote = resources.disk->device_of(path, file).is_remote;
  const Writers writers = is_remote ? Writers::unknown : platform::writers_of(path);
  const Moment now = Clock::now();
  Stillness still{history.file && history.file->is_unchanged(file) ? history.seen_since : now};
  if (!is_remote) {  // A server's clock is not ours.
    const std::chrono::nanoseconds age(platform::nanoseconds_since_1970() - file.identity.ctime_ns);
    still.quiet_since = std::min(still.quiet_since, now - std::min<Clock::duration>(age, 1h));
  }
  // A held open counts among the writers if it is for writing, and would then wait for itself.
  const bool is_held_open = history.is_awaited && history.last_write == LastWrite::closed;
  still.is_being_written = writers == Writers::unknown ? history.last_write == LastWrite::not_closed
                                                       : writers == Writers::some && !is_held_open;
  // One write moves the times as it begins, and may go on for long.
  const bool settles_at_once = writers == Writers::none && file.has_fine_times() && file.size() > 0;
  still.settled_at = still.quiet_since + (settles_at_once ? kFineSettling : kQuietTime);
  return still;
}

Inspection inspect(Resources& resources, const Inventory& inventory,
                   const std::vector<Inquiry>& inquiries, bool is_batch) {
  return Inspector(resources, inventory, inquiries, is_batch).run();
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
      if (!engine::is_all_zero(std::span(buffer).first(count))) {
        break;
      }
      offset += count;
    }
  } catch (const platform::Error&) {
    // The open will meet the same fault, or may read what we may not.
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
