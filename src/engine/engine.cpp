#include "engine/engine.h"

#include <algorithm>
#include <utility>

#include "platform/error.h"
#include "platform/limits.h"
#include "base/text.h"
#include "engine/judge.h"
#include "engine/lanes.h"
#include "engine/stamps.h"
#include "engine/order.h"
#include "engine/parallel.h"

namespace blobcheck::engine {

std::string Engine::full_path(const Target& target) const {
  return target.path.starts_with('/') ? target.path : join_path(root_, target.path);
}

platform::Device Engine::device_of(const std::string& path, const platform::FileInfo& info) {
  const std::lock_guard lock(mutex_);
  auto known = devices_.find(info.device);
  if (known == devices_.end()) {
    known = devices_.emplace(info.device, context_.disk.device_of(path, info)).first;
  }
  return known->second;
}

bool Engine::needs_reading(Task& task) {
  Outcome& outcome = *task.outcome;
  const std::string path = full_path(*task.target);
  try {
    const auto info = context_.disk.look_at(path);
    if (!info) {
      outcome.status = Outcome::Status::absent;
      return false;
    }
    outcome.info = *info;
  } catch (const platform::Error& error) {
    outcome.status = Outcome::Status::unreadable;
    outcome.error = error.code();
    return false;
  }
  if (outcome.info.type != platform::FileType::regular) {
    outcome.status = Outcome::Status::not_a_file;
    return false;
  }
  task.is_large = task.size() > context_.settings.largest_small_blob;
  const platform::Device device = device_of(path, outcome.info);
  task.can_be_stamped = !device.is_remote && !device.hides_changes;
  if (task.can_be_stamped && task.is_large && context_.state != nullptr) {
    task.can_be_stamped = !context_.disk.hides_changes_to(path);
  }
  task.direct_reads_are_cached = device.caches_direct_reads;
  return !recall(task, context_);
}

void Engine::read(const std::vector<Task*>& tasks) {
  std::uint64_t bytes = 0;
  for (const Task* task : tasks) {
    bytes += task->size();
  }
  context_.meter.begin("checking", bytes);
  const bool rotates = std::any_of(devices_.begin(), devices_.end(),
                                   [](const auto& known) { return known.second.rotates; });
  ReadPass pass(context_, plan_reads(context_.settings,
                                        {rotates, context_.pace.rate(), platform::open_file_limit()}));
  const auto begin = [&](Task& task) {
    auto job = begin_job(task, full_path(*task.target), context_);
    context_.meter.total -= job->resumed_at;
    return job;
  };
  const auto ends_slowly = [](const Job& job) {
    return job.task.is_large && needs_confirming(job);
  };
  const auto end = [&](Job& job) {
    judge(job, pass);
    remember(job, context_);
    if (context_.settings.from_disk && job.reader && !job.reads_the_disk()) {
      direct_reads_were_refused_ = true;
    }
  };
  run_in_lanes(tasks, pass, {begin, ends_slowly, end});
  bytes_read_ += pass.bytes_read;
}

std::vector<Outcome> Engine::inspect(const std::vector<Target>& targets) {
  std::vector<Outcome> outcomes(targets.size());
  std::vector<Task> tasks(targets.size());
  std::vector<Task*> to_read(targets.size());
  for_each_index(context_.settings.jobs, targets.size(), [&](std::size_t i) {
    tasks[i] = {&targets[i], &outcomes[i]};
    to_read[i] = needs_reading(tasks[i]) ? &tasks[i] : nullptr;
  });
  std::erase(to_read, nullptr);

  // Later calls only look again at a few files.
  const bool takes_turn = !std::exchange(has_had_its_turn_, true) && context_.state != nullptr &&
                          context_.pace.has_deadline();
  const state::ResumeCursor turn = takes_turn ? context_.state->turn(part_) : state::ResumeCursor{};
  put_in_order(to_read, turn, context_);
  read(to_read);
  if (const state::ResumeCursor next = next_cursor(to_read, turn, context_); takes_turn && next != turn) {
    context_.state->save(part_, next);
  }
  for (Task* task : to_read) {
    if (task->outcome->status == Outcome::Status::not_reached) {
      recall_damage(*task, context_);
    }
  }
  return outcomes;
}

Outcome Engine::probe(const std::string& path, const Digest& digest) {
  return inspect({{path, digest, Target::Purpose::probe}}).front();
}

}  // namespace blobcheck::engine
