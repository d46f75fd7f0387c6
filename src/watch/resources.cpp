#include "watch/resources.h"

#include <utility>

namespace blobcheck::watch {

Resources::Resources(Options given, std::optional<Path> state,
                     std::shared_ptr<platform::Disk> disk_given,
                     std::shared_ptr<ThreadPool> pool_given, StopCondition until)
    : options(std::move(given)),
      state_directory(std::move(state)),
      disk(std::move(disk_given)),
      pool(std::move(pool_given)),
      stop(std::move(until)),
      rate(options.rate_limit) {
  if (options.guard) {
    guard = std::make_unique<Guard>(*options.guard, [this] { feed.wake(); });
  }
}

engine::Context Resources::context(const engine::Settings& settings, state::StoreState* state) {
  return {settings, stop, *pool, *disk, rate, meter, state};
}

}  // namespace blobcheck::watch
