#pragma once

#include <memory>
#include <optional>

#include "base/thread_pool.h"
#include "platform/disk.h"
#include "platform/limits.h"

namespace blobcheck::operations {

// What lasts from one call to the next: the threads, and where state is kept. It installs no signal
// handler. Calls may run on it at the same time.
class Runtime {
 public:
  struct Parts {
    std::optional<Path> state_directory;  // With none, no checkpoints or stamps are kept or used.
    std::shared_ptr<platform::Disk> disk = std::make_shared<platform::Disk>();
    std::shared_ptr<ThreadPool> pool = std::make_shared<ThreadPool>(platform::threads_that_fit());
  };

  explicit Runtime(Parts parts) : parts_(std::move(parts)) {}

  // Work that hangs outlives its call, and may outlive this, so it takes a copy.
  [[nodiscard]] const Parts& parts() const { return parts_; }

  // Whether work that a call gave up on still hangs. A process must then end with std::_Exit.
  [[nodiscard]] bool has_stuck_work() const { return parts_.pool->busy_threads() > 0; }

 private:
  Parts parts_;
};

}  // namespace blobcheck::operations
