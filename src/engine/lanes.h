#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/chunk_reader.h"
#include "engine/job.h"

namespace blobcheck::engine {

struct JobHooks {
  std::function<bool()> may_begin;
  std::function<std::shared_ptr<Job>(Task&)> begin;
  // Whether `end` will take long, so that the worker should hand its other streams on first.
  std::function<bool(const Job&)> ends_slowly;
  // Called once for every job that was begun, when no stream uses it any more.
  std::function<void(Job&)> end;
};

// Hashes the tasks, in order, on every lane of every worker, until all are done or time is up.
void run_in_lanes(const std::vector<Task*>& tasks, ReadPass& pass, const JobHooks& hooks);

}  // namespace blobcheck::engine
