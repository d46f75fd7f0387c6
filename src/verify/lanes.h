#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "verify/feed.h"
#include "verify/job.h"

namespace blobcheck::verify {

struct JobHooks {
  std::function<std::shared_ptr<Job>(Task&)> begin;
  // Whether `end` will take long, so that the worker should hand its other streams on first.
  std::function<bool(const Job&)> ends_slowly;
  // Called once for every job that was begun, when no stream uses it any more.
  std::function<void(Job&)> end;
};

// Hashes the tasks, in order, on every lane of every worker, until all are done or time is up.
void run_in_lanes(const std::vector<Task*>& tasks, Supply& supply, const JobHooks& hooks);

}  // namespace blobcheck::verify
