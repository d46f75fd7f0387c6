#include "engine/engine.h"

#include <algorithm>

#include "engine/judge.h"
#include "engine/lanes.h"
#include "engine/order.h"
#include "engine/stamps.h"
#include "platform/error.h"
#include "platform/limits.h"

namespace blobcheck::engine {

platform::Device Engine::device_of(const Path& path, const platform::FileInfo& info) {
  const std::lock_guard lock(mutex_);
  auto known = devices_.find(info.device);
  if (known == devices_.end()) {
    known = devices_.emplace(info.device, context_.disk.device_of(path, info)).first;
  }
  return known->second;
}

bool Engine::needs_reading(Task& task, const Path& path) {
  Outcome& outcome = *task.outcome;
  try {
    const auto info = context_.disk.examine(path);
    if (!info) {
      mark_absent(outcome, path);
      return false;
    }
    outcome.info = *info;
  } catch (const platform::Error& error) {
    mark_unreadable(outcome, path, error.cause());
    return false;
  }
  if (outcome.info.type != FileType::regular) {
    outcome.status = Outcome::Status::not_a_file;
    return false;
  }
  task.is_large = task.size() > context_.settings.largest_small_blob;
  const platform::Device device = device_of(path, outcome.info);
  task.rotates = device.rotates;
  task.can_be_stamped = !device.is_remote && !device.hides_changes;
  if (task.can_be_stamped && task.is_large && context_.state != nullptr) {
    task.can_be_stamped = !context_.disk.hides_changes_to(path);
  }
  task.direct_reads_are_cached = device.caches_direct_reads;
  return !recall(task, context_);
}

// The tasks are all on rotating disks, or none is.
void Engine::read(const Path& root, const std::vector<Task*>& tasks, const Hooks& hooks,
                  const TaskHook& on_judged) {
  Demands demands{tasks.front()->rotates, context_.rate.rate(), platform::open_file_limit()};
  for (const Task* const task : tasks) {
    if (task->size() >= context_.settings.smallest_mapped_blob) {
      demands.mappable_bytes += task->size();
    }
  }
  ReadPass pass{context_, plan_reads(context_.settings, demands), bytes_read_};
  const auto may_begin = [&] {
    return !hooks.share.last_start || StopCondition::Clock::now() < *hooks.share.last_start;
  };
  const auto begin = [&](Task& task) {
    ++files_begun_;
    auto job = begin_job(task, root, context_);
    context_.meter.total -= job->resumed_at;
    return job;
  };
  const auto ends_slowly = [](const Job& job) {
    return job.task.is_large && needs_confirming(job);
  };
  const auto end = [&](Job& job) {
    judge(job, pass);
    on_judged(job.task);
    remember(job, context_);
    if (context_.settings.from_disk && job.reader && !job.reads_the_disk()) {
      direct_reads_were_refused_ = true;
    }
    if (job.sync_error == ErrorKind::denied || job.sync_error == ErrorKind::in_use) {
      sync_was_refused_ = true;
    }
  };
  run_in_lanes(tasks, pass, {may_begin, begin, ends_slowly, end});
}

void Engine::read_in_order(const Path& root, std::vector<Task*> tasks, const Hooks& hooks,
                           const TaskHook& on_judged) {
  std::erase_if(tasks,
                [&](const Task* task) { return task->is_large && hooks.share.only_small_files; });
  // Later calls only look again at a few files.
  const bool moves_cursor = !has_moved_cursor_ && !hooks.share.only_small_files &&
                            context_.state != nullptr && context_.stop.deadline();
  const auto cursor = moves_cursor ? context_.state->cursor(part_) : state::ResumeCursor();
  put_in_order(tasks, cursor, context_);

  std::uint64_t bytes = 0;
  std::vector<Task*> solid;
  std::vector<Task*> rotating;
  for (Task* const task : tasks) {
    bytes += task->size();
    (task->rotates ? rotating : solid).push_back(task);
  }
  context_.meter.begin(Activity::checking, bytes);
  const std::size_t begun_before = files_begun_;
  for (const auto* const group : {&solid, &rotating}) {
    if (!group->empty()) {
      read(root, *group, hooks, on_judged);
    }
  }
  // A store that got no time has not had its turn.
  const bool had_turn = moves_cursor && files_begun_ != begun_before;
  if (const auto next = next_cursor(tasks, cursor, context_); had_turn && next != cursor) {
    context_.state->save_cursor(part_, next);
  }
}

std::vector<Outcome> Engine::inspect_under(const Path& root, const std::vector<Target>& targets,
                                           const Hooks& hooks) {
  std::vector<Outcome> outcomes(targets.size());
  std::vector<Task> tasks(targets.size());
  std::vector<Task*> to_read(targets.size());
  const auto publish = [&](const Task& task, const Outcome& outcome) {
    if (hooks.on_outcome) {
      hooks.on_outcome(static_cast<std::size_t>(&task - tasks.data()), outcome);
    }
  };
  context_.threads().for_each(
      targets.size(),
      [&](std::size_t i) {
        Task& task = tasks[i] = {&targets[i], &outcomes[i]};
        if (context_.stop.is_overdue()) {
          return;
        }
        if (!needs_reading(task, targets[i].path.under(root))) {
          publish(task, outcomes[i]);
          return;
        }
        to_read[i] = &task;
        if (was_damaged(task)) {
          publish(task, recall_damage(task, context_));  // It stands until the file is read.
        }
      },
      Threads::kShortTasks);
  std::erase(to_read, nullptr);

  const bool may_read = !hooks.may_read || hooks.may_read();
  if (may_read && !to_read.empty()) {
    read_in_order(root, to_read, hooks, [&](const Task& task) {
      if (task.outcome->status != Outcome::Status::not_reached) {
        publish(task, *task.outcome);
      }
    });
  }
  has_moved_cursor_ |= (may_read && !hooks.share.last_start) || context_.stop.is_met();
  for (Task* const task : to_read) {
    if (task->outcome->status == Outcome::Status::not_reached && was_damaged(*task)) {
      *task->outcome = recall_damage(*task, context_);
    }
  }
  return outcomes;
}

std::vector<Outcome> Engine::inspect(const std::vector<Target>& targets, const Hooks& hooks) {
  return inspect_under(root_, targets, hooks);
}

Outcome Engine::probe(const Path& path, const Digest& digest) {
  return inspect_under(path, {{StorePath(), digest, Target::Purpose::probe}}, {}).front();
}

}  // namespace blobcheck::engine
