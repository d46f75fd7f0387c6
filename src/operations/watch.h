#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "operations/check.h"
#include "watch/options.h"

namespace blobcheck::operations {

using WatchListener = watch::Listener;

struct WatchRequest : Request {
  std::optional<watch::GuardOptions> guard;
  // May be unset. It gets each new report, on another thread and one at a time, and adds an error
  // for what it cannot write. It may outlive the call.
  std::function<void(Report&)> keep_report;
};

// Runs until the stop. With a guard, it throws Failure at once if that cannot be had, and must
// otherwise come before the process starts a thread, which would keep the guard's privilege.
void watch(const Runtime& runtime, const WatchRequest& request, const std::stop_token& stop,
           WatchListener& listener);

}  // namespace blobcheck::operations
