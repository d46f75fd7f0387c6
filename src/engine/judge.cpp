#include "engine/judge.h"

#include "engine/confirm.h"
#include "platform/error.h"
#include "platform/paths.h"

namespace blobcheck::engine {
namespace {

using Status = Outcome::Status;

bool is_read_to_the_end(const Job& job) {
  return job.is_sha256() ? job.chain.is_complete() : job.other_digest.has_value();
}

bool gave_the_digest(const Job& job) {
  if (job.task.is_scan()) {
    return true;  // It has none.
  }
  return job.is_sha256() ? job.chain.proves(job.digest()) : job.other_digest == job.digest();
}

void mark_intact(Job& job) {
  // Bytes that an earlier run hashed were not verified by this one.
  const bool is_all_new = job.resumed_at == 0;
  job.task.outcome->status = is_all_new ? Status::verified : Status::unchanged;
  job.task.outcome->since_ns = is_all_new ? 0 : job.began_ns;
}

void mark_mismatch(Job& job, std::optional<Digest> actual) {
  Evidence evidence{std::move(actual), job.second.zeros, job.chain.bad_segments(job.digest())};
  if (job.may_keep_links && !job.sync_error) {
    evidence.links = job.chain.links();
    evidence.stride = job.chain.stride();
  }
  job.task.outcome->status = Status::mismatch;
  job.task.outcome->was_read_past_cache = job.mode == platform::ReadMode::direct;
  job.task.outcome->evidence = std::make_shared<Evidence>(std::move(evidence));
}

void mark_unstable(Outcome& outcome, const char* why) {
  outcome = {.status = Status::unstable, .info = outcome.info, .detail = why};
}

// Gives the blob's checkpoints, if it is intact or its digest is being learned, and they are news.
std::vector<ChainValue> judge_bytes(Job& job, ReadPass& pass) {
  if (!is_read_to_the_end(job)) {
    return {};
  }
  if (gave_the_digest(job)) {
    mark_intact(job);
    const bool are_known = job.chain.has_checkpoints() && !job.has_borrowed_checkpoints;
    return are_known || job.task.is_scan() ? std::vector<ChainValue>() : job.chain.starts();
  }
  // Where a link broke, even a probe must read again, since the checkpoints may be what is wrong.
  if (const auto seen = job.is_sha256() ? job.chain.digest() : job.other_digest;
      seen && job.task.is_probe()) {
    mark_mismatch(job, *seen);
    return job.task.target->purpose == Target::Purpose::learn ? job.chain.starts()
                                                              : std::vector<ChainValue>();
  }
  Confirmation second = confirm(job, pass);
  if (second.result == Confirmation::Result::cut_short) {
    job.task.outcome->detail = "a first read gave the wrong digest, which is not yet confirmed";
  } else if (second.result == Confirmation::Result::disagreed) {
    mark_unstable(*job.task.outcome, kReadsDisagree);
  } else if (second.actual == job.digest()) {
    mark_intact(job);  // The checkpoints were wrong, and not the blob.
    return std::move(second.checkpoints);
  } else {
    mark_mismatch(job, second.actual);
  }
  return {};
}

// Whatever was read says nothing of a file that has since changed or gone.
void require_unchanged_file(Job& job, platform::Disk& disk) {
  Outcome& outcome = *job.task.outcome;
  // Asking the open file is quicker, and removing or replacing that changes its times too.
  if (outcome.is_intact() && !job.task.is_large && job.reader &&
      job.reader->info().is_unchanged(outcome.info)) {
    return;
  }
  const auto now = disk.examine(job.path);
  if (!now) {
    mark_absent(outcome, job.path);
  } else if (!now->is_unchanged(outcome.info)) {
    throw FileChanged();
  }
}

template <typename Work>
void noting_failure(Job& job, const Work& work) {
  try {
    work();
  } catch (const platform::Error& error) {
    mark_unreadable(*job.task.outcome, job.path, error.cause());
  } catch (const FileChanged&) {
    mark_unstable(*job.task.outcome, kChangedWhileRead);
  }
}

}  // namespace

void mark_absent(Outcome& outcome, const Path& path) {
  outcome = {.status = Status::absent, .info = outcome.info};
  if (const auto target = platform::link_target(path)) {
    outcome.detail = fmt::format("it is a symlink to {}, which leads to no file", *target);
  }
}

void mark_unreadable(Outcome& outcome, const Path& path, const SystemError& error) {
  Obstacle obstacle{error.kind == ErrorKind::denied ? platform::obstacle_on(path) : path, error};
  outcome = {.status = Status::unreadable,
             .info = outcome.info,
             .obstacle = std::make_shared<Obstacle>(std::move(obstacle))};
}

bool needs_confirming(const Job& job) {
  return !job.has_failed && !job.task.is_probe() && is_read_to_the_end(job) &&
         !gave_the_digest(job);
}

void judge(Job& job, ReadPass& pass) {
  Outcome& outcome = *job.task.outcome;
  std::vector<ChainValue> checkpoints;
  noting_failure(job, [&] {
    if (job.failure) {
      std::rethrow_exception(job.failure);
    }
    checkpoints = judge_bytes(job, pass);
  });
  noting_failure(job, [&] { require_unchanged_file(job, pass.context.disk); });
  if (const EarlierMisread* const earlier_misread = job.task.target->earlier_misread;
      outcome.is_intact() && earlier_misread != nullptr &&
      earlier_misread->applies_to(outcome.info)) {
    mark_unstable(outcome, kReadsDisagree);
  }
  if (pass.context.settings.syncs_all && outcome.is_intact() && job.has_lost_a_write()) {
    mark_unreadable(outcome, job.path, platform::usual_error(*job.sync_error));
  }
  const bool is_learned = outcome.status == Status::mismatch;
  if (pass.context.state != nullptr && (outcome.is_intact() || is_learned) &&
      !checkpoints.empty()) {
    pass.context.state->save(is_learned ? outcome.evidence->actual.value() : job.digest(),
                             {job.chain.stride(), std::move(checkpoints)});
  }
}

}  // namespace blobcheck::engine
