#include "engine/stamps.h"

#include <algorithm>

#include "base/units.h"
#include "domain/inventory.h"
#include "engine/chunk_reader.h"
#include "platform/error.h"
#include "platform/process.h"

namespace blobcheck::engine {
namespace {

using state::Stamp;
using state::Trouble;

constexpr std::size_t kMostStampedSegments = 4096;

bool is_recent(std::int64_t moment_ns, const Settings& settings) {
  const std::int64_t now = platform::nanoseconds_since_1970();
  return moment_ns > 0 && moment_ns <= now && now - moment_ns <= settings.max_age.count();
}

bool describes(const Stamp& stamp, const Task& task) {
  return stamp.digest == task.target->digest && stamp.identity == task.outcome->info.identity;
}

bool trusts_stamps(const Task& task, const Context& context) {
  return context.settings.quick && task.is_large && task.can_be_stamped &&
         !(context.settings.from_disk && task.direct_reads_are_cached) &&
         task.target->purpose == Target::Purpose::judge;
}

// File times are coarse, so a write just after the last one might leave them as they are.
bool had_settled(const FileIdentity& identity, std::int64_t read_at_ns, const Settings& settings) {
  const std::int64_t margin = settings.settling_time.count();
  const bool mtime_is_made_up = identity.mtime_ns > read_at_ns + margin;
  return identity.ctime_ns <= read_at_ns - margin &&
         (identity.mtime_ns <= read_at_ns - margin || mtime_is_made_up);
}

void erase_proof(Stamp& stamp, Trouble trouble) {
  stamp.trouble = trouble;
  stamp.verified_ns = stamp.verified_from_disk_ns = 0;
}

// Without the sync, a stamp would stand for bytes that the next power cut turns to zeros.
bool may_vouch(Job& job, const Context& context) {
  if (!job.may_earn_stamp) {
    return false;
  }
  try {
    job.open(context.disk);  // A resumed job may have had nothing left to read.
  } catch (const platform::Error&) {
    return false;
  } catch (const FileChanged&) {
    return false;
  }
  return !job.sync_error;
}

void resume(Job& job, const Context& context) {
  const auto stamp = context.state->stamp(job.task.target->path);
  if (!stamp || !describes(*stamp, job.task) || !stamp->unfinished) {
    return;
  }
  const state::Unfinished& work = *stamp->unfinished;
  const bool second_fits =
      work.second.offset == 0 ||
      (work.first.offset == job.task.size() && work.second.offset < job.task.size() &&
       work.second.offset % platform::kPageBytes == 0);
  if (is_recent(work.began_ns, context.settings) &&
      (work.from_disk || !context.settings.from_disk) && work.stride == job.chain.stride() &&
      second_fits && job.chain.resume(work.first)) {
    job.began_ns = work.began_ns;
    job.resumed_at = work.first.offset;
    job.earlier_runs_were_direct = work.from_disk;
    job.second = work.second;
  }
}

bool was_read_from_disk(const Job& job) {
  return job.earlier_runs_were_direct && job.reads_the_disk();
}

void note_intact(Stamp& stamp, Job& job, const Context& context) {
  stamp.trouble = Trouble::none;
  stamp.damage.reset();
  if (!may_vouch(job, context)) {
    erase_proof(stamp, stamp.trouble);
    return;
  }
  stamp.verified_ns = job.began_ns;
  if (was_read_from_disk(job)) {
    stamp.verified_from_disk_ns = job.began_ns;
  }
}

void note_unfinished(Stamp& stamp, Job& job, const Context& context) {
  const bool is_suspect =
      job.chain.is_complete() || job.other_digest || !job.chain.bad_segments(job.digest()).empty();
  if (is_suspect && stamp.trouble != Trouble::damaged) {
    erase_proof(stamp, Trouble::suspected);
  }
  FirstRead first = job.chain.so_far();
  if (first.offset > 0 && may_vouch(job, context)) {
    stamp.unfinished = {job.began_ns, was_read_from_disk(job), job.chain.stride(), std::move(first),
                        job.second};
  }
}

void note_damage(Stamp& stamp, const Job& job, const Context& context) {
  erase_proof(stamp, Trouble::damaged);
  stamp.damaged_ns = stamp.tried_ns;
  if (job.task.can_be_stamped && had_settled(stamp.identity, job.began_ns, context.settings)) {
    stamp.damage = *job.task.outcome->evidence;
    // After a lost write the cache may hide damage anywhere.
    stamp.damage->bad_segments.resize(std::min<std::size_t>(
        stamp.damage->bad_segments.size(), job.has_lost_a_write() ? 0 : kMostStampedSegments));
  }
}

bool is_all_located(const Task& task) {
  const std::size_t count =
      was_damaged(task) && task.stamp->damage ? task.stamp->damage->bad_segments.size() : 0;
  return count > 0 && count < kMostStampedSegments;
}

std::optional<Path> kept_directory_of(const Task& task, const Path& root) {
  const StorePath* const parent = task.target->own_parent;
  return parent != nullptr ? std::optional(protection_in(*parent).under(root)) : std::nullopt;
}

}  // namespace

bool recall(Task& task, const Context& context) {
  if (context.state == nullptr || task.is_probe()) {
    return false;
  }
  if (task.is_large) {
    context.state->keep_checkpoints(task.target->digest);
  }
  auto stamp = context.state->stamp(task.target->path);
  if (!stamp) {
    return false;
  }
  stamp->unfinished.reset();  // It can be large, so it is loaded again when its turn comes.
  if (!describes(*stamp, task)) {
    const Trouble trouble = stamp->trouble == Trouble::none ? Trouble::none : Trouble::suspected;
    stamp = Stamp{task.target->digest, task.outcome->info.identity, 0, trouble};
  }
  const std::int64_t verified_ns =
      context.settings.from_disk ? stamp->verified_from_disk_ns : stamp->verified_ns;
  if (trusts_stamps(task, context) && is_recent(verified_ns, context.settings)) {
    task.outcome->status = Outcome::Status::unchanged;
    task.outcome->since_ns = verified_ns;
    return true;
  }
  task.stamp = std::make_unique<Stamp>(std::move(*stamp));
  return false;
}

std::shared_ptr<Job> begin_job(Task& task, const Path& root, const Context& context) {
  auto job = std::make_shared<Job>(task, task.target->path.under(root));
  job->began_ns = platform::nanoseconds_since_1970();
  // The cache may still hold the correct bytes of a file that the disk has lost.
  const bool disk_failed = task.stamp && (task.stamp->trouble == Trouble::damaged ||
                                          task.stamp->trouble == Trouble::unreadable);
  job->mode = context.settings.from_disk || disk_failed ? platform::ReadMode::direct
                                                        : platform::ReadMode::cached;
  job->may_earn_stamp = context.state != nullptr && task.is_large && !task.is_probe() &&
                        task.can_be_stamped &&
                        had_settled(task.outcome->info.identity, job->began_ns, context.settings);
  job->is_synced_first = job->may_earn_stamp || (context.settings.syncs_all && !task.is_probe());
  if (!job->is_sha256()) {
    return job;
  }
  const std::uint64_t stride = Chain::stride_for(task.size(), context.settings.stride);
  std::vector<ChainValue> hints;
  if (context.state != nullptr && task.size() > stride && !task.is_scan()) {
    auto saved = context.state->checkpoints(job->digest());
    if (!saved || saved->stride != stride) {
      saved = state::borrowed_checkpoints(job->digest(), kept_directory_of(task, root));
      job->has_borrowed_checkpoints = saved.has_value();
    }
    if (saved && saved->stride == stride) {
      hints = std::move(saved->values);
    }
  }
  job->chain = Chain(task.size(), stride, std::move(hints));
  if (task.stamp && trusts_stamps(task, context)) {
    resume(*job, context);
  }
  if (job->chain.has_checkpoints() && job->resumed_at == 0) {
    job->zeros.emplace(task.size(), stride);
    job->may_keep_links = job->may_earn_stamp || (task.can_be_stamped && !task.is_probe() &&
                                                  task.outcome->info.has_fine_times());
    job->is_synced_first |= job->may_keep_links;
  }
  // If two reads have disagreed, the cache may be what is wrong, and must not go unread.
  job->prepares_patch = context.settings.prepares_patches && job->may_keep_links &&
                        task.size() >= kSmallestPatchedBlob &&
                        !(task.stamp && task.stamp->trouble == Trouble::unstable);
  if (job->prepares_patch) {
    job->mode = platform::ReadMode::direct;
  } else if (!context.settings.from_disk && is_all_located(task) && job->chain.has_checkpoints()) {
    job->mode = platform::ReadMode::cached;
    job->suspect = joined(task.stamp->damage->bad_segments);
  }
  return job;
}

void remember(Job& job, const Context& context) {
  const Task& task = job.task;
  const Outcome::Status status = task.outcome->status;
  if (context.state == nullptr || task.is_probe()) {
    return;
  }
  if (status == Outcome::Status::absent || (!task.is_large && task.outcome->is_intact())) {
    if (task.stamp) {
      context.state->erase_stamp(task.target->path);
    }
    return;
  }
  Stamp stamp = task.stamp ? *task.stamp : Stamp{job.digest(), task.outcome->info.identity};
  stamp.tried_ns = platform::nanoseconds_since_1970();
  if (task.outcome->is_intact()) {
    note_intact(stamp, job, context);
  } else if (status == Outcome::Status::mismatch) {
    note_damage(stamp, job, context);
  } else if (status == Outcome::Status::not_reached) {
    note_unfinished(stamp, job, context);
  } else {
    erase_proof(stamp,
                status == Outcome::Status::unstable ? Trouble::unstable : Trouble::unreadable);
    stamp.damage.reset();
  }
  // No later sync will report this failure, so it is noted even if nothing was read.
  if (job.has_lost_a_write() && status != Outcome::Status::mismatch) {
    erase_proof(stamp, Trouble::unreadable);
  }
  if (task.is_large || stamp.trouble != Trouble::none) {
    context.state->save(task.target->path, stamp);
  }
}

bool was_damaged(const Task& task) {
  return task.stamp && task.stamp->trouble == Trouble::damaged;
}

Outcome recall_damage(const Task& task, const Context& context) {
  Outcome outcome = *task.outcome;
  if (context.settings.quick && task.stamp->damage && task.can_be_stamped) {
    outcome.status = Outcome::Status::mismatch;
    outcome.evidence = std::make_shared<Evidence>(*task.stamp->damage);
    outcome.since_ns = task.stamp->damaged_ns;
  } else {
    outcome.detail = "it was damaged when it was last read, at " +
                     format_time(task.stamp->damaged_ns / kNanosPerSecond);
  }
  return outcome;
}

bool is_urgent(const Task& task, const Context& context) {
  if (!task.stamp || task.stamp->trouble == Trouble::none) {
    return false;
  }
  // Known damage in a large blob is reported anyway, and would otherwise eat every bounded run.
  return !(trusts_stamps(task, context) && task.stamp->damage);
}

}  // namespace blobcheck::engine
