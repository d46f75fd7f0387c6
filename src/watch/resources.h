#pragma once

#include <memory>
#include <optional>

#include "domain/failure.h"
#include "platform/change_feed.h"
#include "watch/guard.h"
#include "watch/options.h"

namespace blobcheck::watch {

// What the loop shares with its tasks, which may outlive it.
struct Resources {
  Resources(Options given, std::optional<Path> state, std::shared_ptr<platform::Disk> disk_given,
            std::shared_ptr<ThreadPool> pool_given, StopCondition until);

  // `state` may be null.
  engine::Context context(const engine::Settings& settings, state::StoreState* state);

  const Options options;
  const std::optional<Path> state_directory;
  const std::shared_ptr<platform::Disk> disk;
  const std::shared_ptr<ThreadPool> pool;
  const StopCondition stop;
  RateLimiter rate;
  Meter meter;
  platform::ChangeFeed feed;
  std::unique_ptr<Guard> guard;  // May be null.
};

}  // namespace blobcheck::watch
